// A point is measured against the others when its cluster first gets a dense row, and again
// only if that row is lost. On most data all the refills together cost one or two passes.
#include "hierarchy/candidates/refill.h"

#include "base/threads.h"
#include "hierarchy/candidates/engine.h"
#include "hierarchy/clusters.h"

enum {
    LONG_LIST = 256, // candidates in a list that has been refilled, while there is room
    RUN = 512,
};

// A merge, as it acts on an array that has the distance to each root at that root's point.
typedef struct {
    uint32_t points[2]; // the union takes the first
    double shares[2];
} merge_step;

struct fc_refiller {
    fc_candidates *c;
    fc_index max_measured; // bounds in one search, after which a refill is cheaper
    merge_step *steps;

    // By a root's point.
    fc_index *roots;
    fc_index *capacities;  // of its list
    fc_index *n_newcomers; // its points that have never been in a dense row

    fc_candidate **free_long_lists;
    fc_index n_long_lists;

    // The roots that are refilled together.
    fc_index batch[FC_MAX_BATCH];
    fc_index batch_size, max_batch_size;
    fc_index min_newcomers; // for a root to be refilled before it must be

    double **distances; // scratch, by worker
    double no_bounds[RUN];
};

static double tie_limit(double distance) { return distance + FC_HEIGHT_ERROR * fabs(distance); }

// Measures candidates until the list has all the roots that nearly tie for the nearest. Returns
// the least distance, or NaN if the list is exhausted.
static double prove_nearest(fc_refiller *r, fc_index root) {
    fc_candidates *c = r->c;
    fc_candidate_list *list = &c->states[root].list;
    for (fc_index n_measured = 0;; n_measured++) {
        const fc_least_candidates least = fc_find_least(list);
        const double bound = fc_lesser(least.bound.value, list->radius);
        if (tie_limit(least.exact.value) < bound)
            return least.exact.value;
        if (fc_nearly_at_most(list->radius, bound) || least.bound.index == FC_NONE ||
            n_measured == r->max_measured)
            return NAN;
        fc_candidate *candidate = &list->candidates[least.bound.index];
        if (!fc_measure_pair(c, root, candidate->node, &candidate->distance))
            return NAN;
        candidate->is_exact = true;
    }
}

// Turns a root's dense row into its distance to each other root, at that root's point. The
// remaining points get infinity.
static const double *distances_to_roots(const fc_refiller *r, fc_index root, int worker) {
    const fc_forest *forest = &r->c->forest;
    const fc_method method = forest->method;
    double *distances = r->distances[worker];
    memcpy(distances, forest->nodes[root].dense_row,
           (size_t)forest->n_leaves * sizeof *distances);
    const merge_step *end = r->steps + (forest->n_nodes - forest->n_leaves);
    for (const merge_step *step = r->steps; step < end; step++) {
        double *kept = &distances[step->points[0]];
        double *gone = &distances[step->points[1]];
        *kept = fc_to_union(method, *kept, *gone, step->shares);
        *gone = INFINITY;
    }
    distances[forest->nodes[root].point] = INFINITY;
    return distances;
}

static void refill_list(void *context, fc_index task, int worker) {
    const fc_refiller *r = context;
    const fc_forest *forest = &r->c->forest;
    const fc_index root = r->batch[task];
    const fc_index capacity = r->capacities[forest->nodes[root].point];
    const double *distances = distances_to_roots(r, root, worker);
    fc_candidate_list list = {r->c->states[root].list.candidates, 0, INFINITY};
    for (fc_index first = 0; first < forest->n_leaves; first += RUN) {
        uint32_t places[RUN];
        const fc_index count =
            fc_reductions()->list_below(distances + first, r->no_bounds, list.radius,
                                        fc_min(RUN, forest->n_leaves - first), places);
        for (fc_index k = 0; k < count; k++) {
            const fc_index point = first + places[k];
            fc_offer_candidate(&list, capacity, r->roots[point], distances[point]);
        }
    }
    r->c->states[root].list = list;
}

// Returns how many newcomers that adds.
static fc_index add_to_batch(fc_refiller *r, fc_index point) {
    const fc_index root = r->roots[point];
    const fc_index n_newcomers = r->n_newcomers[point];
    r->batch[r->batch_size++] = root;
    r->n_newcomers[point] = 0;
    if (r->capacities[point] < LONG_LIST && r->n_long_lists > 0) {
        r->c->states[root].list.candidates = r->free_long_lists[--r->n_long_lists];
        r->capacities[point] = LONG_LIST;
    }
    return n_newcomers;
}

// Wide rows must come from memory for each batch, so that should have many newcomers. Roots
// that have the most are the likeliest to need a refill soon, and to keep their dense rows.
static void choose_batch(fc_refiller *r, fc_index root) {
    const fc_forest *forest = &r->c->forest;
    fc_index wanted = (fc_index)(16 * fc_source_cost(forest->source));
    r->batch_size = 0;
    wanted -= add_to_batch(r, forest->nodes[root].point);
    for (fc_index enough = wanted; enough >= r->min_newcomers; enough /= 2)
        for (fc_index point = 0; point < forest->n_leaves; point++) {
            if (r->n_newcomers[point] < enough)
                continue;
            if (r->batch_size == r->max_batch_size || wanted <= 0)
                return;
            wanted -= add_to_batch(r, point);
        }
}

// For more ties than a list can hold. The list must be new.
static fc_index nearest_in_dense_row(fc_refiller *r, fc_index root, fc_best *nearest) {
    const fc_index n = r->c->forest.n_leaves;
    const double *distances = distances_to_roots(r, root, 0);
    const double limit = tie_limit(fc_least_distance(&r->c->states[root].list));
    fc_index count = 0;
    for (fc_index point = 0; point < n && limit < INFINITY; point++)
        if (distances[point] <= limit)
            nearest[count++] = (fc_best){distances[point], r->roots[point]};
    if (count == 0) // the matrix engine runs next, and reports what went wrong
        fc_fail(r->c->job, FC_GAVE_UP);
    return count;
}

fc_index fc_nearest_roots(fc_refiller *r, fc_index root, fc_best *nearest) {
    fc_candidates *c = r->c;
    fc_candidate_list *list = &c->states[root].list;
    fc_update_list(&c->forest, c->scratch, list);
    double least = prove_nearest(r, root);
    if (isnan(least)) {
        choose_batch(r, root);
        fc_update_dense_rows(c->dense_rows, r->batch, r->batch_size);
        if (!fc_parallel(c->job, c->workers, r->batch_size, refill_list, r))
            return 0;
        least = prove_nearest(r, root);
    }
    if (isnan(least))
        return nearest_in_dense_row(r, root, nearest);
    const double limit = tie_limit(least);
    fc_index count = 0;
    for (const fc_candidate *x = list->candidates; x < list->candidates + list->count; x++)
        if (x->distance <= limit)
            nearest[count++] = (fc_best){x->distance, x->node};
    return count;
}

fc_index fc_merge_roots(fc_refiller *r, fc_index a, fc_index b, double height) {
    fc_candidates *c = r->c;
    const fc_node *nodes = c->forest.nodes;
    if (r->capacities[nodes[b].point] > r->capacities[nodes[a].point])
        return fc_merge_roots(r, b, a, height); // the union takes the first's point and list
    const fc_index kept = nodes[a].point;
    const fc_index gone = nodes[b].point;
    fc_update_list(&c->forest, c->scratch, &c->states[a].list);
    fc_update_list(&c->forest, c->scratch, &c->states[b].list);
    const fc_index parent = fc_merge_lists(c, a, b, height, r->capacities[kept]);
    if (r->capacities[gone] > c->capacity)
        r->free_long_lists[r->n_long_lists++] = c->states[b].list.candidates;
    r->steps[parent - c->forest.n_leaves] =
        (merge_step){{(uint32_t)kept, (uint32_t)gone}, {nodes[a].share, nodes[b].share}};
    r->roots[kept] = parent;
    r->n_newcomers[kept] += r->n_newcomers[gone];
    r->n_newcomers[gone] = 0;
    return parent;
}

typedef struct {
    fc_index capacity; // of the first lists
    fc_index n_long_lists;
    fc_dense_rows_options dense_rows;
} room;

static double bytes_for(const fc_forest *forest, room r) {
    const double n = (double)forest->n_leaves;
    const fc_source *source = forest->source;
    const double per_column =
        8 * (source->metric.sparse ? 8 * source->metric.nonzeros : (double)source->metric.d);
    const double candidates = n * (double)r.capacity + (double)(r.n_long_lists * LONG_LIST);
    return candidates * sizeof(fc_candidate) + 1e3 * (double)source->n +
           n * (8 * (double)r.dense_rows.capacity +
                (r.dense_rows.keeps_columns ? per_column : 0));
}

// The slower the metric, the more it pays to keep rows. If memory is short, all shrinks.
static room choose_room(const fc_forest *forest) {
    const fc_index n = forest->n_leaves;
    const fc_index leaves_per_row =
        fc_clamp((fc_index)(128 / fc_source_cost(forest->source)), 12, 128);
    room r = {
        .capacity = fc_clamp(n / 320, fc_list_capacity(forest, FC_CANDIDATES_BUDGET / 2),
                             FC_MAX_CANDIDATES),
        .n_long_lists = n / 16,
        .dense_rows = {.capacity = 2 + n / leaves_per_row,
                       .min_leaves = leaves_per_row / 16,
                       .keeps_columns = true},
    };
    while (r.n_long_lists > 0 && !fc_fits(forest->job, bytes_for(forest, r))) {
        r.capacity = fc_max(r.capacity / 2, FC_MIN_CANDIDATES);
        r.n_long_lists /= 2;
        r.dense_rows.capacity = fc_max(r.dense_rows.capacity / 2, fc_min(n / 32, 64) + 2);
        r.dense_rows.keeps_columns = false;
    }
    if (r.capacity >= LONG_LIST)
        r.n_long_lists = 0;
    fc_require(forest->job, bytes_for(forest, r));
    return r;
}

fc_refiller *fc_refiller_new(fc_candidates *c) {
    fc_job *job = c->job;
    if (fc_failed(job))
        return NULL;
    const fc_index n = c->forest.n_leaves;
    const room room = choose_room(&c->forest);
    fc_start_candidates(c, room.dense_rows);
    fc_refiller *r = FC_NEW(job, fc_refiller, 1);
    if (!r)
        return NULL;
    *r = (fc_refiller){
        .c = c,
        .max_measured = fc_clamp((fc_index)(4 * fc_source_cost(c->forest.source)), 6, 32),
        .steps = FC_NEW(job, merge_step, n),
        .roots = FC_NEW(job, fc_index, n),
        .capacities = FC_NEW(job, fc_index, n),
        .n_newcomers = FC_NEW(job, fc_index, n),
        .free_long_lists = FC_NEW(job, fc_candidate *, room.n_long_lists),
        .n_long_lists = room.n_long_lists,
        .max_batch_size = fc_clamp(room.dense_rows.capacity / 4, 2, FC_MAX_BATCH),
        .min_newcomers = 2 + room.dense_rows.min_leaves,
        .distances = FC_NEW(job, double *, c->workers),
    };
    fc_candidate *long_lists = FC_NEW(job, fc_candidate, (room.n_long_lists * LONG_LIST));
    for (int worker = 0; worker < c->workers && !fc_failed(job); worker++)
        r->distances[worker] = FC_NEW(job, double, n);
    if (fc_failed(job))
        return NULL;
    for (fc_index k = 0; k < room.n_long_lists; k++)
        r->free_long_lists[k] = long_lists + k * LONG_LIST;
    for (fc_index k = 0; k < RUN; k++)
        r->no_bounds[k] = -INFINITY;
    for (fc_index point = 0; point < n; point++) {
        r->roots[point] = point;
        r->capacities[point] = room.capacity;
        r->n_newcomers[point] = 1;
    }
    if (n > 1)
        fc_fill_lists(c, room.capacity);
    return r;
}
