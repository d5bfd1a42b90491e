#include "hierarchy/centroids/centroids.h"

#include "base/gather.h"
#include "base/threads.h"
#include "kernels/reductions.h"

enum { RUN = 4096, VALUES_PER_TASK = 4096 };

// Beyond these, costs could leave the range of a double, or their bounds that of a float.
static bool are_moderate(const double *weights, fc_index n) {
    if (!weights)
        return true;
    const fc_extent extent = fc_reductions()->extent(weights, n);
    return extent.low > 0x1p-105 && extent.high < 0x1p105 && extent.high < 0x1p60 * extent.low;
}

bool fc_has_centroids(const fc_source *source, fc_linkage_options options) {
    const fc_method_traits traits = fc_traits(options.method);
    const fc_geometry geometry = source->stored ? FC_NO_GEOMETRY : source->metric.geometry;
    if (geometry == FC_NO_GEOMETRY || geometry == FC_MINKOWSKI ||
        !are_moderate(options.weights, source->n))
        return false;
    if (traits.is_bounded_by_centroids)
        return true;
    if (geometry == FC_EUCLIDEAN)
        return traits.has_centroids_if_euclidean;
    return geometry != FC_GREAT_CIRCLE && traits.has_centroids_if_squared;
}

void fc_set_size(fc_centroids *c, fc_index point, double size) {
    c->at[point].size = size;
    if (c->method == FC_WARD)
        c->index->inverse_weight[point] = 0.5 / size;
}

static bool begin_search(fc_query *query) {
    return !fc_is_current(query->collector->context, query->point);
}

static void visit_bounded(fc_query *query, fc_best other) {
    const fc_centroids *c = query->collector->context;
    other.value = fc_full_cost(c, query, other);
    query->nearest = fc_best_two_add(query->nearest, other);
    query->limit = fc_lesser(fc_tie_limit(&c->index->space, other.value), query->limit);
}

static void end_search(fc_query *query) {
    fc_centroids *c = query->collector->context;
    const fc_index point = query->point;
    const fc_best nearest = query->nearest.best;
    if (nearest.index == FC_NONE)
        fc_fail(c->job, FC_CHANGED);
    else if (nearest.value < FC_TINY_COST)
        fc_fail(c->job, FC_GAVE_UP);
    c->at[point].neighbor = (int32_t)nearest.index;
    c->at[point].cost = nearest.value;
    c->at[point].is_tied =
        query->nearest.runner_up <= fc_tie_limit(&c->index->space, nearest.value);
    c->at[point].searched_at = c->n_changes;
}

typedef struct {
    fc_centroids *centroids;
    const double *weights;
    const fc_change *merges;
    fc_index count, per_task;
} loop;

static void start_points(void *context, fc_index task, int worker) {
    (void)worker;
    const loop *l = context;
    fc_centroids *c = l->centroids;
    const fc_neighbor_index *index = c->index;
    const fc_range points = fc_chunk(task, RUN, index->count);
    for (fc_index point = points.begin; point < points.end; point++) {
        double size = 0;
        for (fc_index row = index->row[point]; row != FC_NONE; row = fc_next_row(index, row))
            size += l->weights ? l->weights[row] : 1;
        fc_set_size(c, point, size);
        c->at[point].neighbor = FC_NONE;
        c->at[point].changed_at = 0;
    }
}

fc_centroids *fc_centroids_new(fc_job *job, const fc_source *source,
                               fc_linkage_options options) {
    const fc_method_traits traits = fc_traits(options.method);
    // In many dimensions, each union lowers the generic algorithm's bounds for most clusters.
    // The matrix then takes an eighth of the time, so it is left to that if there is room.
    const bool is_generic = options.scipy_ties && !traits.is_reducible;
    const bool prefers_matrix = is_generic && fc_fits(job, 9 * (double)fc_pairs(source->n));
    const fc_index_options index_options = {
        .kind = options.index_kind,
        .expected = 1,
        // Unions prune less well than points, and the farthest pair is a search of its own.
        .search_cost = traits.is_bounded_by_centroids ? 6 : 1.5,
        .needs_geometry = true,
        .needs_kd_tree = traits.is_bounded_by_centroids || prefers_matrix,
    };
    fc_neighbor_index *index = fc_neighbor_index_new(job, source, index_options);
    fc_centroids *c = FC_NEW(job, fc_centroids, 1);
    if (fc_failed(job))
        return NULL;
    const fc_index n = index->count;
    fc_use_centroids(index, traits.is_reducible);
    *c = (fc_centroids){
        .job = job,
        .index = index,
        .method = options.method,
        .at = FC_NEW(job, fc_cluster, n),
        .old_number = FC_NEW(job, fc_index, n / 2),
        .free_offsets = FC_NEW(job, double, (n / 2 * index->space.d)),
        .rooms = FC_NEW(job, double *, n / 2),
        .members = traits.is_bounded_by_centroids ? fc_bounding_hierarchy_new(index) : NULL,
        .nearest = {.context = c,
                    .begin = begin_search,
                    .visit = traits.is_bounded_by_centroids ? visit_bounded : NULL,
                    .slack = FC_SHOW_TIES,
                    .end = end_search,
                    .expected = 1},
    };
    const int workers = fc_start_workers(job, 10 * (double)n);
    fc_parallel(job, workers, fc_chunks(n, RUN), start_points,
                &(loop){c, .weights = options.weights});
    fc_expect(job, n - 1);
    return fc_failed(job) ? NULL : c;
}

void fc_update_neighbors(fc_centroids *c) {
    if (c->index->live > 1)
        fc_search_all(c->index, &c->nearest);
}

bool fc_update_neighbor(fc_centroids *c, fc_index point) {
    if (!fc_is_current(c, point))
        fc_search_one(c->index, &c->nearest, point);
    return !fc_failed(c->job);
}

// The heavier side keeps its anchor, so that the offset stays small.
fc_change fc_note_merge(fc_centroids *c, fc_index a, fc_index b) {
    const fc_index kept = c->at[b].size > c->at[a].size ? b : a;
    const fc_index gone = kept == a ? b : a;
    const double share = c->at[gone].size / (c->at[a].size + c->at[b].size);
    const fc_change merge = {kept, gone, c->method == FC_MEDIAN ? 0.5 : share};
    c->n_changes++;
    c->at[merge.kept].neighbor = FC_NONE;
    c->at[merge.kept].changed_at = c->n_changes;
    c->at[merge.gone].changed_at = FC_MERGED;
    return merge;
}

static void unite_pair(fc_centroids *c, fc_change merge, double *room) {
    fc_neighbor_index *index = c->index;
    const fc_index a = merge.kept;
    const fc_index b = merge.gone;
    const fc_centroid x = fc_centroid_of(index, a);
    const fc_centroid y = fc_centroid_of(index, b);
    const double size = c->at[a].size + c->at[b].size;
    const double share = merge.share;
    if (fc_traits(c->method).has_variance) {
        double *variance = index->variance;
        const double square = fc_squared_distance(index, x, y);
        variance[a] = (1 - share) * (variance[a] + share * square) + share * variance[b];
    }
    const double *own_anchor = x.anchor;
    const double *other_anchor = y.anchor;
    for (fc_index k = 0; k < index->space.d; k++) {
        const double own = x.offset ? x.offset[k] : 0;
        const double other = y.offset ? y.offset[k] : 0;
        room[k] = own + share * ((other_anchor[k] - own_anchor[k]) + (other - own));
    }
    index->offset[a] = room;
    fc_set_size(c, a, size);
    if (c->members)
        fc_bounding_hierarchy_merge(c->members, merge);
}

static void unite_pairs(void *context, fc_index task, int worker) {
    (void)worker;
    const loop *l = context;
    const fc_range merges = fc_chunk(task, l->per_task, l->count);
    for (fc_index k = merges.begin; k < merges.end; k++)
        unite_pair(l->centroids, l->merges[k], l->centroids->rooms[k]);
}

void fc_unite(fc_centroids *c, const fc_change *merges, fc_index count) {
    fc_neighbor_index *index = c->index;
    const fc_index d = index->space.d;
    double **rooms = c->rooms;
    if (fc_failed(c->job))
        return;
    // A union's offset overwrites one of its parts', so only pairs of anchors need new room.
    for (fc_index k = 0; k < count; k++) {
        double *own = index->offset[merges[k].kept];
        rooms[k] = own ? own : index->offset[merges[k].gone];
        if (!rooms[k]) {
            rooms[k] = c->free_offsets;
            c->free_offsets += d;
        }
    }
    loop l = {c, .merges = merges, .count = count, .per_task = 1 + VALUES_PER_TASK / d};
    const int workers = fc_start_workers(c->job, (double)(count * (20 + d)));
    fc_parallel(c->job, workers, fc_chunks(count, l.per_task), unite_pairs, &l);
    fc_points_changed(index, merges, count);
    fc_advance(c->job, count);
}

bool fc_renumber_centroids(fc_centroids *c) {
    const fc_index before = c->index->count;
    if (!fc_renumber_points(c->index, c->old_number))
        return false;
    const fc_index n = c->index->count;
    fc_gather_in_place(c->job, c->at, sizeof *c->at, c->old_number, n);
    if (c->members)
        fc_bounding_hierarchy_renumber(c->members, c->old_number);
    const void *mark = fc_mark(c->job);
    int32_t *new_number = FC_NEW(c->job, int32_t, before);
    if (fc_failed(c->job))
        return false;
    for (fc_index p = 0; p < before; p++)
        new_number[p] = FC_NONE;
    for (fc_index p = 0; p < n; p++)
        new_number[c->old_number[p]] = (int32_t)p;
    for (fc_cluster *x = c->at; x < c->at + n; x++)
        x->neighbor = x->neighbor == FC_NONE ? FC_NONE : new_number[x->neighbor];
    fc_release(c->job, mark);
    return true;
}

double fc_height_of(fc_centroids *c, fc_index a, fc_index b, double cost) {
    if (c->members && !c->index->is_exact)
        return fc_farthest_distance(c->members, a, b,
                                    2 * cost - fc_tie_limit(&c->index->space, cost));
    const double height = fc_distance_at(&c->index->space, cost);
    if (height == INFINITY)
        fc_fail(c->job, FC_GAVE_UP);
    return height;
}

fc_index fc_merge_duplicates(const fc_centroids *c, fc_edge *merges) {
    const fc_neighbor_index *index = c->index;
    fc_index count = 0;
    for (fc_index row = 0; index->next_row && row < index->source->n; row++)
        if (index->next_row[row] != FC_NONE)
            merges[count++] = (fc_edge){row, index->next_row[row], 0};
    return count;
}
