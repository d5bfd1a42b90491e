// DBSCAN on the neighbour index, in O(n) memory: no neighbourhood is ever listed.
//
// One search finds the core points, and stops counting at min_samples. Rounds of searches then
// join them. These pass over whatever is in the query's own component, so a dense region costs
// no more than a sparse one. A last search gives each border point its cluster.
//
// Which pairs are joined depends on the threads, but the components that result do not.
#include "density/dbscan.h"

enum { MOST_LINKS = 15 };

typedef enum {
    ISOLATED, // has no neighbour, or has not been counted yet
    SPARSE,   // has too few
    OPEN,     // a core point, which may have core neighbours in other components
    CLOSED,   // a core point that has none
} point_state;

typedef struct {
    fc_neighbor_index *index;
    double eps, min_samples;
    double limit;  // no neighbour costs more,
    double inside; // and whatever costs less is one
    bool has_negative_weights;

    // By point.
    double *weight; // of all its rows
    _Atomic uint8_t *state;
    _Atomic fc_index *parent; // disjoint sets, in which a parent is never the higher
    fc_index *label;

    // By component: the wasted visits that its queries may still make in this round.
    _Atomic fc_index *allowance;
} clustering;

// The scratch of a query that counts.
typedef struct {
    double weight;
    fc_index count;
    fc_index links[MOST_LINKS]; // its first neighbours
} neighborhood;

FC_INLINE fc_index read_shared(const _Atomic fc_index *value) {
    return atomic_load_explicit(value, memory_order_relaxed);
}

FC_INLINE void write_shared(_Atomic fc_index *place, fc_index value) {
    atomic_store_explicit(place, value, memory_order_relaxed);
}

FC_INLINE point_state state_of(const clustering *c, fc_index point) {
    return atomic_load_explicit(&c->state[point], memory_order_relaxed);
}

FC_INLINE void set_state(const clustering *c, fc_index point, point_state state) {
    atomic_store_explicit(&c->state[point], (uint8_t)state, memory_order_relaxed);
}

FC_INLINE bool is_core_point(const clustering *c, fc_index point) {
    return state_of(c, point) >= OPEN;
}

// Path halving is safe among threads, since any ancestor will do as a parent.
FC_INLINE fc_index root_of(const clustering *c, fc_index point) {
    for (;;) {
        const fc_index parent = read_shared(&c->parent[point]);
        const fc_index grandparent = read_shared(&c->parent[parent]);
        if (parent == grandparent)
            return parent;
        write_shared(&c->parent[point], grandparent);
        point = grandparent;
    }
}

FC_INLINE void join(const clustering *c, fc_index a, fc_index b) {
    for (;;) {
        a = root_of(c, a);
        b = root_of(c, b);
        fc_index higher = fc_max(a, b);
        if (a == b || atomic_compare_exchange_weak(&c->parent[higher], &higher, fc_min(a, b)))
            return;
    }
}

FC_INLINE bool is_neighbor(const clustering *c, const fc_query *query, fc_best candidate) {
    return candidate.value < c->inside || fc_distance_to(c->index, query, candidate) <= c->eps;
}

FC_INLINE void stop(fc_query *query) { query->limit = -INFINITY; }

static bool begin_count(fc_query *query) {
    const clustering *c = query->collector->context;
    neighborhood *found = query->scratch;
    found->weight = c->weight[query->point];
    found->count = 0;
    query->limit = c->limit;
    return true;
}

static void visit_in_count(fc_query *query, fc_best candidate) {
    const clustering *c = query->collector->context;
    neighborhood *found = query->scratch;
    if (!is_neighbor(c, query, candidate))
        return;
    found->weight += c->weight[candidate.index];
    if (found->count < MOST_LINKS)
        found->links[found->count++] = candidate.index;
    if (found->weight >= c->min_samples && !c->has_negative_weights)
        stop(query);
}

// Joins the neighbours that are known to be core points, which gives the rounds a head start.
static void end_count(fc_query *query) {
    const clustering *c = query->collector->context;
    const neighborhood *found = query->scratch;
    // An index may restart a query that has stopped. That clears its weight, but not its limit.
    const bool has_stopped = query->limit < 0;
    if (!has_stopped && found->weight < c->min_samples) {
        set_state(c, query->point, found->count > 0 ? SPARSE : ISOLATED);
        return;
    }
    set_state(c, query->point, OPEN);
    for (fc_index k = 0; k < found->count; k++)
        if (is_core_point(c, found->links[k]))
            join(c, query->point, found->links[k]);
}

// A filter's candidate lists take half the work of a sweep, and then serve the later searches.
static void find_core_points(clustering *c) {
    const fc_index_kind kind = c->index->kind;
    const bool has_lists = kind == FC_FILTERED_BYTES || kind == FC_FILTERED_FLOATS;
    const fc_index expected = has_lists ? (fc_index)fc_lesser(c->min_samples, 1e9) : 0;
    fc_search_all(c->index,
                  &(fc_collector){c, begin_count, visit_in_count, .end = end_count,
                                  .expected = expected, .scratch_bytes = sizeof(neighborhood)});
}

FC_INLINE _Atomic fc_index *allowance_of(const clustering *c, const fc_query *query) {
    return &c->allowance[c->index->component[query->point]];
}

static bool begin_join(fc_query *query) {
    const clustering *c = query->collector->context;
    query->limit = c->limit;
    return state_of(c, query->point) == OPEN && read_shared(allowance_of(c, query)) > 0;
}

// The index learns of joins only between rounds, so it goes on offering points that have been
// joined. After so many of those wasted visits, a component waits for the next round.
static void visit_in_join(fc_query *query, fc_best candidate) {
    const clustering *c = query->collector->context;
    if (!is_core_point(c, candidate.index))
        return;
    if (root_of(c, query->point) != root_of(c, candidate.index)) {
        if (is_neighbor(c, query, candidate))
            join(c, query->point, candidate.index);
        return;
    }
    const fc_index left = read_shared(allowance_of(c, query)) - 1;
    write_shared(allowance_of(c, query), left);
    if (left <= 0)
        stop(query);
}

static void end_join(fc_query *query) {
    if (query->limit >= 0)
        set_state(query->collector->context, query->point, CLOSED);
}

// A component is named by its root. The points that are not core make up one more.
static void name_components(const clustering *c) {
    fc_index *component = c->index->component;
    const fc_index count = c->index->count;
    for (fc_index point = 0; point < count; point++) {
        const fc_index parent = read_shared(&c->parent[point]);
        if (parent < point)
            component[point] = component[parent];
        else
            component[point] = is_core_point(c, point) ? point : count;
    }
}

// The component with the most open points sits the round out, since each of its edges to
// another can be found from the other end. Returns whether any point is left to search.
static bool grant_allowances(const clustering *c) {
    const fc_neighbor_index *index = c->index;
    // About as many visits as take the time of a search.
    const fc_index per_point = index->kind == FC_KD_TREE ? 16 : 16 + index->count / 64;
    fc_index total = 0;
    fc_best largest = {0, 0};
    for (fc_index point = 0; point < index->count; point++) {
        write_shared(&c->allowance[point], 0); // a root comes before its other points
        if (state_of(c, point) != OPEN)
            continue;
        const fc_index root = index->component[point];
        const fc_index allowance = read_shared(&c->allowance[root]) + per_point;
        write_shared(&c->allowance[root], allowance);
        total += per_point;
        if ((double)allowance > largest.value)
            largest = (fc_best){(double)allowance, root};
    }
    const bool are_others = total > read_shared(&c->allowance[largest.index]);
    write_shared(&c->allowance[largest.index], 0);
    return are_others;
}

static void join_core_points(clustering *c) {
    while (fc_proceed(c->index->job, 0)) {
        name_components(c);
        fc_terms_changed(c->index);
        if (!grant_allowances(c))
            return;
        fc_search_all(c->index, &(fc_collector){c, begin_join, visit_in_join, .end = end_join});
    }
}

// `labels` is only scratch here.
static void number_clusters(const clustering *c, fc_index *labels) {
    const fc_neighbor_index *index = c->index;
    const fc_index n = index->source->n;
    for (fc_index row = 0; row < n; row++)
        labels[row] = FC_NONE;
    for (fc_index point = 0; point < index->count; point++) {
        c->label[point] = FC_NONE;
        if (is_core_point(c, point))
            labels[index->row[point]] = index->component[point];
    }
    for (fc_index row = 0, clusters = 0; row < n; row++)
        if (labels[row] != FC_NONE && c->label[labels[row]] == FC_NONE)
            c->label[labels[row]] = clusters++;
    for (fc_index point = 0; point < index->count; point++)
        if (is_core_point(c, point))
            c->label[point] = c->label[index->component[point]];
}

static bool begin_border(fc_query *query) {
    const clustering *c = query->collector->context;
    query->limit = c->limit;
    return state_of(c, query->point) == SPARSE;
}

// The query is in the component of all that are not core, so the candidate is a core point.
static void visit_in_border(fc_query *query, fc_best candidate) {
    const clustering *c = query->collector->context;
    fc_index *label = &c->label[query->point];
    const bool is_lower = *label == FC_NONE || c->label[candidate.index] < *label;
    if (is_lower && is_neighbor(c, query, candidate))
        *label = c->label[candidate.index];
}

static void start_points(clustering *c, const double *weights) {
    const fc_neighbor_index *index = c->index;
    for (fc_index point = 0; point < index->count; point++) {
        double weight = 0;
        for (fc_index row = index->row[point]; row != FC_NONE; row = fc_next_row(index, row))
            weight += weights ? weights[row] : 1;
        c->weight[point] = weight;
        c->has_negative_weights |= weight < 0;
        atomic_init(&c->parent[point], point);
    }
}

void fc_dbscan(fc_neighbor_index *index, fc_dbscan_options options, fc_index *labels,
               bool *is_core) {
    fc_job *job = index->job;
    clustering c = {
        .index = index,
        .eps = options.eps,
        .min_samples = options.min_samples,
        .limit = fc_cost_limit(&index->space, options.eps),
        .inside = fc_cost_inside(&index->space, options.eps),
        .weight = FC_NEW(job, double, index->count),
        .state = FC_ZEROS(job, _Atomic uint8_t, index->count),
        .parent = FC_NEW(job, _Atomic fc_index, index->count),
        .label = FC_NEW(job, fc_index, index->count),
        .allowance = FC_NEW(job, _Atomic fc_index, index->count),
    };
    if (fc_failed(job))
        return;
    start_points(&c, options.weights);
    find_core_points(&c);
    fc_use_components(index, false);
    join_core_points(&c);
    if (fc_failed(job))
        return;
    number_clusters(&c, labels);
    fc_search_all(index, &(fc_collector){&c, begin_border, .visit = visit_in_border});
    for (fc_index point = 0; point < index->count; point++) {
        for (fc_index row = index->row[point]; row != FC_NONE; row = fc_next_row(index, row)) {
            labels[row] = c.label[point];
            is_core[row] = is_core_point(&c, point);
        }
    }
}

void fc_expand_clusters(fc_job *job, fc_neighborhoods graph, const bool *is_core,
                        fc_index *labels) {
    fc_index *stack = FC_NEW(job, fc_index, graph.n);
    if (fc_failed(job))
        return;
    for (fc_index row = 0; row < graph.n; row++)
        labels[row] = FC_NONE;
    double unpolled = 0;
    for (fc_index seed = 0, cluster = 0; seed < graph.n; seed++) {
        if (!is_core[seed] || labels[seed] != FC_NONE)
            continue;
        labels[seed] = cluster;
        stack[0] = seed;
        for (fc_index depth = 1; depth > 0;) {
            const fc_index row = stack[--depth];
            const fc_range edges = {graph.starts[row], graph.starts[row + 1]};
            for (fc_index at = edges.begin; at < edges.end; at++) {
                const fc_index neighbor = graph.neighbors[at];
                if (labels[neighbor] != FC_NONE)
                    continue;
                labels[neighbor] = cluster;
                if (is_core[neighbor])
                    stack[depth++] = neighbor;
            }
            if (!fc_proceed_after(job, 0, 5 * (double)fc_length(edges), &unpolled))
                return;
        }
        cluster++;
    }
}
