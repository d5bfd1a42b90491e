// Boruvka's spanning tree (1926) on the neighbour index: in each of O(log n) rounds, every
// component takes its lightest outgoing edge.
//
// A point keeps its neighbour for as long as that is in another component. Then the cost stays
// as a lower bound, so the point searches again only if it could still have the lightest edge.
// Of equal edges, the one from the lowest point is taken. Any cycle that ties make has edges of
// one weight, so it does not matter which is left out.
//
// SciPy's ties follow Prim's order. That depends only on the edges that lie in some minimum
// spanning tree, and each of those is a lightest outgoing edge in some round. So all such are
// kept, and Prim's algorithm runs on them.
#include "base/disjoint_sets.h"
#include "base/threads.h"
#include "graph/prim_order.h"
#include "graph/spanning_forest.h"

enum { RUN = 8192, TIES_PER_ROW = 32 };

typedef struct {
    fc_neighbor_index *index;
    const double *core; // by row
    bool keeps_ties;
    atomic_bool needs_decisions; // some costs have been too close to tell their weights apart

    // By point.
    int32_t *neighbor; // in another component, or FC_NONE
    double *weight;    // of the edge to it
    double *bound;     // on the costs of the point's outgoing edges
    bool *is_tied;     // another edge may be as light

    // By component.
    fc_index count;
    _Atomic double *lightest; // outgoing edge so far; negative if the component does not search
    _Atomic int32_t *start;   // the lowest point with such an edge
    fc_index *parent;         // disjoint sets; then the component's number in the next round
    int32_t *size;

    fc_edge *edges;
    fc_index capacity;
    _Atomic fc_index n_edges;
} forest;

static void add_edge(forest *f, fc_edge edge) {
    const fc_index at = atomic_fetch_add_explicit(&f->n_edges, 1, memory_order_relaxed);
    if (at < f->capacity)
        f->edges[at] = edge;
    else
        fc_fail(f->index->job, FC_GAVE_UP);
}

FC_INLINE fc_edge edge_between(const forest *f, fc_index from, fc_index to) {
    return (fc_edge){f->index->row[from], f->index->row[to], f->weight[from]};
}

FC_INLINE double lightest_of(const forest *f, fc_index point) {
    return atomic_load_explicit(&f->lightest[f->index->component[point]], memory_order_relaxed);
}

FC_INLINE void offer_edge(forest *f, fc_index point) {
    _Atomic double *lightest = &f->lightest[f->index->component[point]];
    double known = lightest_of(f, point);
    while (f->weight[point] < known &&
           !atomic_compare_exchange_weak(lightest, &known, f->weight[point])) {
    }
}

FC_INLINE double greater_core(const forest *f, fc_index a, fc_index b) {
    const fc_index *row = f->index->row;
    return f->core ? fc_greater(f->core[row[a]], f->core[row[b]]) : 0;
}

FC_INLINE double weigh(const forest *f, const fc_query *query, fc_best other) {
    if (fc_tells_distance(f->index, other.value))
        return fc_distance_at(&f->index->space, other.value);
    return fc_greater(fc_ask_metric(f->index, query, other.index),
                      greater_core(f, query->point, other.index));
}

// Limits a query to edges that could be its component's lightest, if there can be any.
FC_INLINE bool could_be_lightest(const forest *f, fc_query *query) {
    const double lightest = lightest_of(f, query->point);
    query->limit = fc_cost_limit(&f->index->space, lightest);
    return (lightest >= 0) & (f->bound[query->point] <= query->limit);
}

static bool begin_search(fc_query *query) {
    const forest *f = query->collector->context;
    return (f->neighbor[query->point] == FC_NONE) & could_be_lightest(f, query);
}

// Whether an edge that costs as much might weigh less. None is lighter than the point's core.
FC_INLINE bool may_be_beaten(const forest *f, fc_index point, double cost) {
    return !fc_tells_distance(f->index, cost) &&
           f->weight[point] > greater_core(f, point, point);
}

static void end_search(fc_query *query) {
    forest *f = query->collector->context;
    const fc_index point = query->point;
    const fc_best nearest = query->nearest.best;
    f->bound[point] = fc_greater(nearest.value, f->bound[point]);
    if (nearest.index == FC_NONE)
        return;
    f->neighbor[point] = (int32_t)nearest.index;
    f->weight[point] = weigh(f, query, nearest);
    const double others = fc_lesser(query->nearest.runner_up, query->limit);
    f->is_tied[point] = (f->keeps_ties || may_be_beaten(f, point, nearest.value)) &&
                        fc_cost_limit(&f->index->space, f->weight[point]) >= others;
    if (f->is_tied[point] && !fc_tells_distance(f->index, nearest.value) && !f->needs_decisions)
        f->needs_decisions = true;
    offer_edge(f, point);
}

// Where costs are nearly tied, the metric decides.
static bool begin_decision(fc_query *query) {
    const forest *f = query->collector->context;
    const fc_index point = query->point;
    if (f->neighbor[point] == FC_NONE || !f->is_tied[point] ||
        fc_tells_distance(f->index, f->bound[point]) || !could_be_lightest(f, query))
        return false;
    query->limit = fc_cost_limit(&f->index->space, f->weight[point]);
    return true;
}

static void visit_in_decision(fc_query *query, fc_best other) {
    forest *f = query->collector->context;
    const fc_index point = query->point;
    const fc_best known = {f->weight[point], f->neighbor[point]};
    if (other.index == known.index ||
        !fc_beats((fc_best){greater_core(f, point, other.index), other.index}, known))
        return;
    const fc_best best = fc_better((fc_best){weigh(f, query, other), other.index}, known);
    f->weight[point] = best.value;
    f->neighbor[point] = (int32_t)best.index;
    query->limit = fc_cost_limit(&f->index->space, best.value);
}

static void end_decision(fc_query *query) {
    offer_edge(query->collector->context, query->point);
}

FC_INLINE bool has_lightest(const forest *f, fc_index point) {
    return (f->neighbor[point] != FC_NONE) & (f->weight[point] == lightest_of(f, point));
}

static bool begin_ties(fc_query *query) {
    forest *f = query->collector->context;
    if (!has_lightest(f, query->point))
        return false;
    if (!f->is_tied[query->point])
        add_edge(f, edge_between(f, query->point, f->neighbor[query->point]));
    query->limit = fc_cost_limit(&f->index->space, f->weight[query->point]);
    return f->is_tied[query->point];
}

static void visit_tie(fc_query *query, fc_best other) {
    forest *f = query->collector->context;
    if (weigh(f, query, other) == f->weight[query->point])
        add_edge(f, edge_between(f, query->point, other.index));
}

static void find_starts(void *context, fc_index task, int worker) {
    (void)worker;
    forest *f = context;
    const fc_range points = fc_chunk(task, RUN, f->index->count);
    for (fc_index point = points.begin; point < points.end; point++) {
        if (!has_lightest(f, point))
            continue;
        _Atomic int32_t *start = &f->start[f->index->component[point]];
        int32_t known = atomic_load_explicit(start, memory_order_relaxed);
        while (point < known && !atomic_compare_exchange_weak(start, &known, (int32_t)point)) {
        }
    }
}

static void for_each_point(forest *f, fc_task *task) {
    const fc_index n = f->index->count;
    fc_job *job = f->index->job;
    fc_parallel(job, fc_start_workers(job, 2 * (double)n), fc_chunks(n, RUN), task, f);
}

static void find_lightest_edges(forest *f) {
    fc_neighbor_index *index = f->index;
    const bool shows_ties = f->keeps_ties || !index->is_exact;
    fc_search_all(index, &(fc_collector){f, begin_search, .end = end_search, .expected = 1,
                                         .slack = shows_ties ? FC_SHOW_TIES : FC_IGNORE_TIES});
    if (f->needs_decisions)
        fc_search_all(
            index, &(fc_collector){f, begin_decision, visit_in_decision, .end = end_decision});
    if (f->keeps_ties)
        fc_search_all(index, &(fc_collector){f, begin_ties, .visit = visit_tie});
    for_each_point(f, find_starts);
}

static void join_components(forest *f) {
    for (fc_index k = 0; k < f->count; k++)
        f->parent[k] = k;
    fc_index n_edges = f->n_edges;
    for (fc_index k = 0; k < f->count; k++) {
        const fc_index from = atomic_load_explicit(&f->start[k], memory_order_relaxed);
        if (from == INT32_MAX)
            continue;
        const fc_index a = fc_find_root(f->parent, k);
        const fc_index b = fc_find_root(f->parent, f->index->component[f->neighbor[from]]);
        f->parent[fc_max(a, b)] = fc_min(a, b);
        if (a != b && !f->keeps_ties)
            f->edges[n_edges++] = edge_between(f, from, f->neighbor[from]);
    }
    f->n_edges = n_edges;
}

FC_INLINE void start_component(forest *f, fc_index k) {
    atomic_init(&f->lightest[k], INFINITY);
    atomic_init(&f->start[k], INT32_MAX);
}

// The largest component sits the next round out: it is the dearest to search from, and the
// others make progress enough.
static void number_components(forest *f) {
    fc_index count = 0;
    for (fc_index k = 0; k < f->count; k++) {
        const int32_t size = f->size[k];
        f->size[k] = 0;
        // A parent is itself or lower, so by now it has its number.
        const fc_index parent = f->parent[k];
        f->parent[k] = parent == k ? count : f->parent[parent];
        f->size[f->parent[k]] += size;
        count += parent == k;
    }
    if (count == f->count)
        fc_fail(f->index->job, FC_CHANGED);
    fc_advance(f->index->job, f->count - count);
    f->count = count;
    fc_index largest = 0;
    for (fc_index k = 0; k < count; k++) {
        start_component(f, k);
        largest = f->size[k] > f->size[largest] ? k : largest;
    }
    f->lightest[largest] = -1;
}

static void relabel(void *context, fc_index task, int worker) {
    (void)worker;
    const forest *f = context;
    fc_index *component = f->index->component;
    const fc_range points = fc_chunk(task, RUN, f->index->count);
    for (fc_index point = points.begin; point < points.end; point++)
        component[point] = f->parent[component[point]];
}

static void review_neighbors(void *context, fc_index task, int worker) {
    (void)worker;
    forest *f = context;
    const fc_index *component = f->index->component;
    const fc_range points = fc_chunk(task, RUN, f->index->count);
    for (fc_index point = points.begin; point < points.end; point++) {
        if (f->neighbor[point] == FC_NONE)
            continue;
        // A new search may stop at another edge of the core's weight than a decision took, and
        // which points have searched depends on the threads. So all such search again.
        const bool was_decided = f->core && f->is_tied[point];
        if (was_decided || component[f->neighbor[point]] == component[point])
            f->neighbor[point] = FC_NONE;
        else
            offer_edge(f, point);
    }
}

static void start_points(void *context, fc_index task, int worker) {
    (void)worker;
    forest *f = context;
    fc_neighbor_index *index = f->index;
    const fc_range points = fc_chunk(task, RUN, index->count);
    for (fc_index point = points.begin; point < points.end; point++) {
        const fc_index row = index->row[point];
        const double core = f->core ? f->core[row] : 0;
        index->component[point] = point;
        start_component(f, point);
        f->size[point] = 1;
        f->neighbor[point] = FC_NONE;
        f->weight[point] = 0;
        f->bound[point] = fc_cost_at(&index->space, core);
        if (f->core)
            index->core[point] = f->bound[point];
    }
}

static void link_duplicates(forest *f) {
    const fc_neighbor_index *index = f->index;
    for (fc_index row = 0; index->next_row && row < index->source->n; row++)
        if (index->next_row[row] != FC_NONE)
            add_edge(f, (fc_edge){row, index->next_row[row], f->core ? f->core[row] : 0});
}

void fc_boruvka(fc_neighbor_index *index, const double *core, bool in_prim_order,
                fc_edge *edges) {
    fc_job *job = index->job;
    const fc_index n = index->count;
    const fc_index capacity = (in_prim_order ? TIES_PER_ROW : 1) * index->source->n;
    fc_use_components(index, core != NULL);
    forest f = {
        .index = index,
        .core = core,
        .keeps_ties = in_prim_order,
        .neighbor = FC_NEW(job, int32_t, n),
        .weight = FC_NEW(job, double, n),
        .bound = FC_NEW(job, double, n),
        .is_tied = FC_NEW(job, bool, n),
        .count = n,
        .lightest = FC_NEW(job, _Atomic double, n),
        .start = FC_NEW(job, _Atomic int32_t, n),
        .parent = FC_NEW(job, fc_index, n),
        .size = FC_NEW(job, int32_t, n),
        .edges = in_prim_order ? FC_NEW(job, fc_edge, capacity) : edges,
        .capacity = capacity,
    };
    for_each_point(&f, start_points);
    if (fc_failed(job))
        return;
    link_duplicates(&f);
    fc_expect(job, n - 1);
    while (f.count > 1 && fc_proceed(job, 0)) {
        fc_terms_changed(index);
        find_lightest_edges(&f);
        if (fc_failed(job))
            return;
        join_components(&f);
        number_components(&f);
        for_each_point(&f, relabel);
        for_each_point(&f, review_neighbors);
    }
    if (in_prim_order && !fc_failed(job))
        fc_prim_order(job, f.edges, f.n_edges, (fc_range){0, index->source->n}, edges);
}
