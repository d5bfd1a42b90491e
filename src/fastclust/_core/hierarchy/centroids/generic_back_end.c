// SciPy's centroid and median linkage on the index: its tree, ties included, with no matrix.
//
// Its ties depend on the whole history of its heap, so every bound is kept just as SciPy keeps
// it. A bound is the distance between two clusters that may since have merged. It is known to
// within rounding, and replayed in SciPy's arithmetic whenever a comparison is that close.
//
// Each point has its bound as a radius in the index. A reverse search then finds the slots
// whose bounds a new union undercuts.
//
// Equal rows are one point. They all merge before anything else does, and until then the point
// stands for a group of clusters. Its radius is the bound of the highest; the others' are 0.
#include "base/gather.h"
#include "base/sort.h"
#include "hierarchy/centroids/centroids.h"
#include "hierarchy/clusters.h"
#include "hierarchy/replay.h"

typedef struct {
    double value;
    double exact; // NaN until it is needed
    fc_index nodes[2];
} bound;

typedef struct {
    fc_clusters clusters;
    fc_centroids *centroids;
    fc_neighbor_index *index;
    fc_replay *replay;
    fc_edge *next_merge;

    // By slot.
    fc_index *point;
    fc_index *node;
    bound *bounds;
    fc_index *lower, *higher; // the next slots in its group, or FC_NONE

    fc_index *slot; // by point: the highest of its group

    fc_best *found; // by the last search: costs and slots
    fc_index n_found;
} back_end;

static bool are_close(double a, double b) {
    return fabs(a - b) <= FC_HEIGHT_ERROR * fc_greater(a, b);
}

static double replayed(back_end *b, fc_index slot, fc_index other) {
    return fc_replay_distance(b->replay, b->node[slot], b->node[other]);
}

static double exact_bound(void *clusters, fc_index slot) {
    back_end *b = clusters;
    bound *x = &b->bounds[slot];
    if (isnan(x->exact))
        x->exact = fc_replay_distance(b->replay, x->nodes[0], x->nodes[1]);
    return x->exact;
}

static double height_at(back_end *b, fc_index slot, fc_index other, double cost) {
    if (cost < FC_TINY_COST && !fc_are_duplicates(b->replay, b->node[slot], b->node[other]))
        fc_fail(b->clusters.job, FC_GAVE_UP);
    return fc_height_of(b->centroids, b->point[slot], b->point[other], cost);
}

static double distance_between(back_end *b, fc_index slot, fc_index other) {
    const fc_centroid x = fc_centroid_of(b->index, b->point[slot]);
    const fc_centroid y = fc_centroid_of(b->index, b->point[other]);
    return height_at(b, slot, other, fc_squared_distance(b->index, x, y));
}

// Negative, 0 or positive, as SciPy's distance from `slot` to `other` is below, at or above the
// slot's bound.
static double compare_with_bound(back_end *b, fc_index slot, fc_index other, double distance) {
    const double value = b->bounds[slot].value;
    if (value > 0 && are_close(distance, value))
        return replayed(b, slot, other) - exact_bound(b, slot);
    return distance - value;
}

static void set_bound(back_end *b, fc_index slot, fc_best nearest) {
    b->bounds[slot] = (bound){nearest.value, NAN, {b->node[slot], b->node[nearest.index]}};
    if (b->higher[slot] == FC_NONE)
        b->index->variance[b->point[slot]] = -fc_cost_limit(&b->index->space, nearest.value);
}

static void adopt_bound(fc_clusters *clusters, fc_index slot, fc_best nearest) {
    back_end *b = (back_end *)clusters;
    set_bound(b, slot, nearest);
    if (b->higher[slot] == FC_NONE)
        fc_points_changed(b->index, &(fc_change){.kept = b->point[slot], .gone = FC_NONE}, 1);
}

static void leave_group(back_end *b, fc_index slot) {
    b->lower[b->higher[slot]] = b->lower[slot];
    if (b->lower[slot] != FC_NONE)
        b->higher[b->lower[slot]] = b->higher[slot];
}

static void merge(fc_clusters *clusters, fc_index low, fc_index high, double height) {
    back_end *b = (back_end *)clusters;
    *b->next_merge++ = (fc_edge){low, high, height};
    b->node[high] = fc_replay_merge(b->replay, b->node[low], b->node[high]);
    if (b->point[low] == b->point[high]) {
        leave_group(b, low);
        return;
    }
    const fc_change change = fc_note_merge(b->centroids, b->point[low], b->point[high]);
    fc_unite(b->centroids, &change, 1);
    b->point[high] = change.kept;
    b->slot[change.kept] = high;
    if (!fc_renumber_centroids(b->centroids))
        return;
    const fc_index count = b->index->count;
    fc_gather_in_place(clusters->job, b->slot, sizeof *b->slot, b->centroids->old_number,
                       count);
    for (fc_index point = 0; point < count; point++)
        b->point[b->slot[point]] = point;
}

static bool begin_first(fc_query *query) {
    back_end *b = query->collector->context;
    const fc_index slot = b->slot[query->point];
    b->found[slot] = FC_NO_BEST;
    return slot < b->clusters.n - 1;
}

static void visit_first(fc_query *query, fc_best other) {
    back_end *b = query->collector->context;
    const fc_index slot = b->slot[query->point];
    if (b->slot[other.index] < slot)
        return;
    fc_best higher = {fc_distance_to(b->index, query, other), b->slot[other.index]};
    if (other.value < FC_TINY_COST)
        fc_fail(b->clusters.job, FC_GAVE_UP);
    while (b->lower[higher.index] > slot)
        higher.index = b->lower[higher.index];
    b->found[slot] = fc_better(higher, b->found[slot]);
    query->limit = fc_lesser(fc_cost_limit(&b->index->space, higher.value), query->limit);
}

static void first_bounds(fc_clusters *clusters, fc_best *nearest) {
    back_end *b = (back_end *)clusters;
    fc_terms_changed(b->index);
    fc_search_all(b->index, &(fc_collector){b, begin_first, visit_first, .expected = 1});
    for (fc_index slot = 0; slot < clusters->n - 1 && !fc_failed(clusters->job); slot++) {
        nearest[slot] =
            b->higher[slot] == FC_NONE ? b->found[slot] : (fc_best){0, b->higher[slot]};
        if (nearest[slot].index == FC_NONE) {
            fc_fail(clusters->job, FC_CHANGED);
            return;
        }
        set_bound(b, slot, nearest[slot]);
        b->bounds[slot].exact = nearest[slot].value;
    }
    fc_terms_changed(b->index);
}

static bool begin(fc_query *query) {
    back_end *b = query->collector->context;
    b->n_found = 0;
    if (query->collector->is_reverse)
        query->limit = 0;
    return true;
}

static void visit_higher(fc_query *query, fc_best other) {
    back_end *b = query->collector->context;
    if (b->slot[other.index] < b->slot[query->point])
        return;
    b->found[b->n_found++] = (fc_best){other.value, b->slot[other.index]};
    query->limit =
        fc_lesser(fc_tie_limit(&b->centroids->index->space, other.value), query->limit);
}

// The nearest to `slot` among a group's higher slots. Of its single rows, the lowest wins.
static fc_best replay_group(back_end *b, fc_index slot, fc_index highest) {
    fc_best best = FC_NO_BEST;
    fc_index lowest_row = FC_NONE;
    for (fc_index other = highest; other > slot; other = b->lower[other]) {
        if (b->node[other] == other)
            lowest_row = other;
        else
            best = fc_better((fc_best){replayed(b, slot, other), other}, best);
    }
    if (lowest_row != FC_NONE)
        best = fc_better((fc_best){replayed(b, slot, lowest_row), lowest_row}, best);
    return best;
}

static fc_best tighten_bound(fc_clusters *clusters, fc_index slot) {
    back_end *b = (back_end *)clusters;
    if (b->higher[slot] != FC_NONE)
        return (fc_best){0, b->higher[slot]};
    // Most candidates are in lower slots, so a kd-tree would gain nothing by ranking them.
    const fc_collector higher = {b, begin, visit_higher,
                                 .expected = b->index->kind != FC_KD_TREE};
    fc_search_one(b->index, &higher, b->point[slot]);
    fc_best_two least = FC_NO_BEST_TWO;
    for (fc_index k = 0; k < b->n_found; k++)
        least = fc_best_two_add(least, b->found[k]);
    if (least.best.index == FC_NONE)
        fc_fail(clusters->job, FC_CHANGED);
    if (fc_failed(clusters->job))
        return FC_NO_BEST;
    const double limit = fc_tie_limit(&b->centroids->index->space, least.best.value);
    const double height = height_at(b, slot, least.best.index, least.best.value);
    if (least.runner_up > limit && b->lower[least.best.index] < slot)
        return (fc_best){height, least.best.index};
    fc_best best = FC_NO_BEST;
    for (const fc_best *group = b->found; group < b->found + b->n_found; group++)
        if (group->value <= limit)
            best = fc_better(replay_group(b, slot, group->index), best);
    return best;
}

static bool attains_bound(fc_clusters *clusters, fc_index slot, fc_index other) {
    back_end *b = (back_end *)clusters;
    const fc_index *nodes = b->bounds[slot].nodes;
    return (nodes[0] == b->node[slot] && nodes[1] == b->node[other]) ||
           compare_with_bound(b, slot, other, distance_between(b, slot, other)) == 0;
}

static void visit_lower(fc_query *query, fc_best other) {
    back_end *b = query->collector->context;
    const fc_index slot = b->slot[other.index];
    b->found[b->n_found++] = (fc_best){(double)slot, slot};
}

static fc_index lower_bounds(fc_clusters *clusters, fc_index slot, fc_best *lowered) {
    back_end *b = (back_end *)clusters;
    const fc_collector lower = {b, begin, visit_lower, .is_reverse = true};
    fc_search_one(b->index, &lower, b->point[slot]);
    fc_sort(clusters->job, b->found, b->n_found);
    fc_index count = 0;
    for (fc_index k = 0; k < b->n_found && b->found[k].index < slot; k++) {
        const fc_index other = b->found[k].index;
        const double distance = distance_between(b, other, slot);
        if (compare_with_bound(b, other, slot, distance) < 0)
            lowered[count++] = (fc_best){distance, other};
    }
    return count;
}

void fc_link_centroids_by_generic(fc_job *job, const fc_source *source,
                                  fc_linkage_options options, fc_edge *merges) {
    const fc_index n = source->n;
    back_end b = {
        .clusters = {.job = job,
                     .n = n,
                     .merge = merge,
                     .first_bounds = first_bounds,
                     .tighten_bound = tighten_bound,
                     .attains_bound = attains_bound,
                     .lower_bounds = lower_bounds,
                     .adopt_bound = adopt_bound,
                     .exact_bound = exact_bound},
        .centroids = fc_centroids_new(job, source, options),
        .replay = fc_replay_new(job, source, options),
        .next_merge = merges,
        .point = FC_NEW(job, fc_index, n),
        .node = FC_NEW(job, fc_index, n),
        .bounds = FC_NEW(job, bound, n),
        .lower = FC_NEW(job, fc_index, n),
        .higher = FC_NEW(job, fc_index, n),
        .slot = FC_NEW(job, fc_index, n),
        .found = FC_NEW(job, fc_best, n),
    };
    if (fc_failed(job))
        return;
    b.index = b.centroids->index;
    for (fc_index point = 0; point < b.index->count; point++) {
        b.slot[point] = FC_NONE;
        for (fc_index row = b.index->row[point]; row != FC_NONE; row = b.higher[row]) {
            b.point[row] = point;
            b.node[row] = row;
            b.lower[row] = b.slot[point];
            b.higher[row] = fc_next_row(b.index, row);
            b.slot[point] = row;
        }
    }
    fc_generic_linkage(&b.clusters);
}
