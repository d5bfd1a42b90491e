// Passes over the pairs of roots, to fill their candidate lists or their matrix.
#include "hierarchy/candidates/state.h"

#include "base/random.h"
#include "base/sort.h"
#include "distance/scan.h"

void fc_blame_roots(fc_candidates *c, fc_index a, fc_index b) {
    fc_job *job = c->job;
    fc_members *members = &c->members;
    if (fc_failed(job))
        return;
    members->n_clusters = 0;
    fc_add_members(&c->forest, a, members);
    fc_add_members(&c->forest, b, members);
    fc_rows_of(&c->forest, members->points, members->starts[2], members->points);
    const fc_source both =
        fc_source_subset(c->forest.source, members->points, members->starts[2]);
    fc_validate(job, &both, false, NULL);
    if (job->status == FC_NOT_FINITE)
        fc_rename_culprits(job, members->points);
    fc_fail(job, FC_CHANGED);
}

// A visitor that meets a distance that is not finite ends the pass. run_pass() reports it.
static void stop_at_fault(fc_candidates *c, fc_index row, fc_index column) {
    c->faulty_pair = row * c->members.n_clusters + column;
    fc_fail(c->job, FC_GAVE_UP);
}

static bool is_large(const fc_candidates *c, fc_index node) {
    return c->forest.nodes[node].n_leaves >= c->min_large;
}

// Lines up the roots, and their points, for a pass: the large ones, then those whose lists are
// FC_CHOSEN, then the rest. Larger clusters come first, to serve as rows, whose sums are
// vectorised. Equal ones are shuffled, as a list that meets ever nearer clusters takes them
// all.
static void line_up(fc_candidates *c) {
    fc_forest *forest = &c->forest;
    const void *mark = fc_mark(c->job);
    fc_best *order = FC_NEW(c->job, fc_best, fc_n_roots(forest));
    if (!order)
        return;
    uint64_t random = 0;
    fc_index count = 0;
    c->n_large = 0;
    c->n_chosen = 0;
    for (fc_index node = 0; node < forest->n_nodes; node++) {
        if (!fc_is_root(forest, node))
            continue;
        const bool is_chosen = !is_large(c, node) && c->states[node].status == FC_CHOSEN;
        const fc_index section = is_large(c, node) ? 0 : is_chosen ? 1 : 2;
        const fc_index key = section * forest->n_leaves - forest->nodes[node].n_leaves;
        order[count++] = (fc_best){(double)(key * 65536 + fc_draw(&random, 65536)), node};
        c->n_large += is_large(c, node);
        c->n_chosen += is_chosen;
    }
    fc_sort(c->job, order, count);
    c->members.n_clusters = 0;
    for (fc_index k = 0; k < count && !fc_failed(c->job); k++) {
        c->roots[k] = order[k].index;
        fc_add_members(forest, c->roots[k], &c->members);
    }
    fc_release(c->job, mark);
}

// Visits, once, every pair of roots of which one is large or chosen.
static void run_pass(fc_candidates *c, fc_distance_visitor *visit, void *context) {
    const fc_index n_roots = c->members.n_clusters;
    const fc_pass pass = {.chosen = {c->n_large, c->n_large + c->n_chosen},
                          .others = {c->n_large + c->n_chosen, n_roots},
                          .share_met = &c->share_met};
    fc_update_dense_rows(c->dense_rows, c->roots, c->n_large);
    for (fc_index large = 0; large < c->n_large && fc_proceed(c->job, 0); large++) {
        const double *row = c->forest.nodes[c->roots[large]].dense_row;
        for (fc_index first = large + 1; first < n_roots; first += FC_MAX_GROUP) {
            const fc_range columns = {first, fc_min(first + FC_MAX_GROUP, n_roots)};
            double distances[FC_MAX_GROUP];
            for (fc_index k = columns.begin; k < columns.end; k++)
                distances[k - first] = fc_read_dense_row(c->forest.method, row, &c->members, k);
            visit(context, large, columns, distances);
        }
    }
    fc_measure_pass(c->measurers, c->workers, &c->members, pass, visit, context);
    if (fc_resume(c->job))
        fc_blame_roots(c, c->roots[c->faulty_pair / n_roots],
                       c->roots[c->faulty_pair % n_roots]);
}

// Lists that are being filled, in the order of the roots.
typedef struct {
    fc_candidates *state;
    fc_candidate_list *lists;
    double *radii; // the lists' own, side by side; minus infinity for those not being filled
} filling;

// Early in the first pass, most candidates will be displaced later. So lists start short, and
// grow with the share of the leaves that they have met.
static fc_index present_capacity(const fc_candidates *c) {
    if (c->n_chosen < c->forest.n_leaves)
        return c->capacity;
    const double expected = c->share_met * (double)c->capacity;
    return fc_min(FC_MIN_CANDIDATES + (fc_index)(2 * expected), c->capacity);
}

FC_INLINE void offer(filling *f, fc_index capacity, fc_index to, fc_index from,
                     double distance) {
    if (distance < f->radii[to]) {
        fc_offer_candidate(&f->lists[to], capacity, f->state->roots[from], distance);
        f->radii[to] = f->lists[to].radius;
    }
}

static void offer_to_both(void *context, fc_index row, fc_range columns,
                          const double *distances) {
    filling *f = context;
    const fc_index capacity = present_capacity(f->state);
    uint32_t places[FC_MAX_GROUP];
    const fc_index count = fc_reductions()->list_below(
        distances, f->radii + columns.begin, f->radii[row], fc_length(columns), places);
    for (fc_index k = 0; k < count; k++) {
        const double distance = distances[places[k]];
        if (!isfinite(distance)) {
            stop_at_fault(f->state, row, columns.begin + places[k]);
            return;
        }
        offer(f, capacity, row, columns.begin + places[k], distance);
        offer(f, capacity, columns.begin + places[k], row, distance);
    }
}

// Fills the lists of the large and the chosen roots.
static void fill_chosen(fc_candidates *c) {
    fc_job *job = c->job;
    line_up(c);
    const void *mark = fc_mark(job);
    const fc_index n_filled = c->n_large + c->n_chosen;
    filling f = {c, FC_NEW(job, fc_candidate_list, n_filled),
                 .radii = FC_NEW(job, double, c->members.n_clusters)};
    if (fc_failed(job))
        return;
    for (fc_index k = 0; k < c->members.n_clusters; k++)
        f.radii[k] = k < n_filled ? INFINITY : -INFINITY;
    for (fc_index k = 0; k < n_filled; k++)
        f.lists[k] = (fc_candidate_list){c->states[c->roots[k]].list.candidates, 0, INFINITY};

    const fc_index *starts = c->members.starts;
    const fc_index n_points = starts[n_filled] - starts[c->n_large];
    fc_expect(job, fc_pairs(n_points) + n_points * (c->forest.n_leaves - starts[n_filled]));
    run_pass(c, offer_to_both, &f);

    for (fc_index k = 0; k < n_filled && !fc_failed(job); k++) {
        c->states[c->roots[k]] = fc_open_root(f.lists[k]);
        if (f.lists[k].count == 0) // all its distances have overflowed
            fc_blame_roots(c, c->roots[k], c->roots[k == 0 ? 1 : 0]);
    }
    fc_release(job, mark);
}

static void choose_all(fc_candidates *c) {
    for (fc_index node = 0; node < c->forest.n_nodes; node++)
        c->states[node].status = FC_CHOSEN;
}

void fc_fill_lists(fc_candidates *c, fc_index capacity) {
    fc_candidate *memory = FC_NEW(c->job, fc_candidate, fc_n_roots(&c->forest) * capacity);
    if (!memory)
        return;
    c->capacity = capacity;
    for (fc_index node = 0; node < c->forest.n_nodes; node++)
        if (fc_is_root(&c->forest, node)) {
            c->states[node].list.candidates = memory;
            memory += capacity;
        }
    if (c->forest.n_nodes == c->forest.n_leaves && fc_fill_lists_from_index(c))
        return;
    choose_all(c);
    fill_chosen(c);
}

// A list that is filled long before its turn gets exhausted again. So only roots that are close
// behind the lowest exhausted one are chosen, and none if that one is large.
static void choose_exhausted(fc_candidates *c, const fc_best *by_height, fc_index count,
                             fc_index n_points) {
    fc_index first = 0;
    while (first < count && c->states[by_height[first].index].status != FC_EXHAUSTED)
        first++;
    if (first == count || is_large(c, by_height[first].index))
        return;
    const fc_index end = fc_min(first + 4 * n_points, count);
    for (fc_index k = first; k < end && n_points > 0; k++) {
        const fc_index root = by_height[k].index;
        if (c->states[root].status == FC_EXHAUSTED) {
            c->states[root].status = FC_CHOSEN;
            n_points -= c->forest.nodes[root].n_leaves;
        }
    }
}

void fc_refill_lists(fc_candidates *c, fc_index n_points) {
    const fc_forest *forest = &c->forest;
    const void *mark = fc_mark(c->job);
    fc_best *by_height = FC_NEW(c->job, fc_best, fc_n_roots(forest));
    if (!by_height)
        return;
    fc_index count = 0;
    for (fc_index node = 0; node < forest->n_nodes; node++)
        if (fc_is_root(forest, node))
            by_height[count++] = (fc_best){c->states[node].nearest.value, node};
    fc_sort(c->job, by_height, count);
    choose_exhausted(c, by_height, count, n_points);
    fc_release(c->job, mark);
    fill_chosen(c);
}

typedef struct {
    fc_candidates *state;
    double *condensed;
} triangle;

static void write_distances(void *context, fc_index row, fc_range columns,
                            const double *distances) {
    const triangle *t = context;
    const fc_index count = fc_length(columns);
    const fc_index start = fc_condensed_row(t->state->members.n_clusters, row) + columns.begin;
    memcpy(t->condensed + start, distances, (size_t)count * sizeof *distances);
    if (fc_reductions()->extent(distances, count).finite)
        return;
    for (fc_index k = 0; k < count; k++)
        if (!isfinite(distances[k]))
            stop_at_fault(t->state, row, columns.begin + k);
}

double *fc_measure_roots(fc_candidates *c) {
    choose_all(c);
    line_up(c);
    triangle t = {c, FC_NEW(c->job, double, fc_pairs(fc_n_roots(&c->forest)))};
    if (t.condensed)
        run_pass(c, write_distances, &t);
    return t.condensed;
}
