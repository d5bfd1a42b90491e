// The index for few dimensions: a kd-tree, at about log n steps a neighbour.
//
// Points are numbered in the tree's order. A centroid stays in its leaf as it moves, and the
// boxes are fitted around it. When many points have merged, the rest can be numbered afresh.
#include "base/gather.h"
#include "base/threads.h"
#include "kernels/kd_walk.h"
#include "neighbors/kd_order.h"
#include "neighbors/kinds.h"

enum { RUN = 512, PROBES = 32 };

typedef struct {
    fc_neighbor_index *index;
    fc_kd_nodes nodes;
    fc_index filled[FC_MAX_LEVELS]; // boxes on each level
    double *anchors;                // as rows, once there are centroids
    double unpolled;                // nanoseconds of lone searches
} kd_tree;

// A parallel loop over `count` items, RUN to a task.
typedef struct {
    kd_tree *tree;
    fc_index count;
    fc_index level;
    bool edges;
    const fc_change *changes;
    const fc_collector *collector;
    const fc_rows *outside;
    char *scratch;
    const fc_index *points;
    double *rows;
} loop;

static void run(loop l, fc_task *task, double nanoseconds_each) {
    const fc_neighbor_index *index = l.tree->index;
    const int useful = fc_start_workers(index->job, nanoseconds_each * (double)l.count);
    const int workers = (int)fc_min(useful, index->workers);
    fc_parallel(index->job, workers, fc_chunks(l.count, RUN), task, &l);
}

static void fit_boxes(void *context, fc_index task, int worker) {
    (void)worker;
    const loop *l = context;
    fc_kd_walk()->fit(&l->tree->nodes, l->level, fc_chunk(task, RUN, l->count),
                      l->tree->filled[l->level], l->edges);
}

static void fit_all(kd_tree *t, bool edges) {
    fc_index boxes = fc_chunks(t->index->count, FC_LEAF);
    fc_index level = 0;
    do {
        t->filled[level] = boxes;
        run((loop){t, fc_round_up(boxes, FC_FAN), .level = level, .edges = edges}, fit_boxes,
            20 * (double)t->nodes.d);
        boxes = fc_chunks(boxes, FC_FAN);
        level++;
    } while (boxes > 1);
    t->nodes.levels = level;
}

static void fit_path(kd_tree *t, fc_index leaf, bool edges) {
    fc_index box = leaf;
    for (fc_index level = 0; level < t->nodes.levels; level++, box /= FC_FAN)
        fc_kd_walk()->fit(&t->nodes, level, (fc_range){box, box + 1}, box + 1, edges);
}

static void copy_offset(kd_tree *t, fc_index point) {
    const double *offset = point < t->index->count ? t->index->offset[point] : NULL;
    double *to = t->nodes.offsets + fc_leaf_place(t->nodes.d, point);
    for (fc_index k = 0; k < t->nodes.d; k++)
        to[k * FC_LEAF] = offset ? offset[k] : 0;
}

static void fill_leaves(void *context, fc_index task, int worker) {
    (void)worker;
    const loop *l = context;
    kd_tree *t = l->tree;
    fc_neighbor_index *index = t->index;
    const fc_range points = fc_chunk(task, RUN, l->count);
    for (fc_index p = points.begin; p < points.end; p++) {
        const bool is_spare = p >= index->count;
        const void *anchor = fc_row_bytes(&index->anchors, is_spare ? 0 : p);
        double *to = t->nodes.anchors + fc_leaf_place(t->nodes.d, p);
        for (fc_index k = 0; k < t->nodes.d; k++)
            to[k * FC_LEAF] = is_spare ? NAN : fc_real_at(anchor, index->anchors.dtype, k);
        if (t->nodes.offsets)
            copy_offset(t, p);
        if (t->nodes.offsets && is_spare)
            fc_vacate(index, p);
    }
}

static void fill(kd_tree *t) {
    const fc_index padded = fc_round_up(t->index->count, FC_LEAF);
    run((loop){t, .count = padded}, fill_leaves, 4 * (double)t->nodes.d);
    fit_all(t, true);
}

// Writes the centroids of the listed points, or of all, as rows.
static void read_leaves(void *context, fc_index task, int worker) {
    (void)worker;
    const loop *l = context;
    const fc_kd_nodes *nodes = &l->tree->nodes;
    const fc_range rows = fc_chunk(task, RUN, l->count);
    for (fc_index i = rows.begin; i < rows.end; i++) {
        const fc_index p = l->points ? l->points[i] : i;
        for (fc_index k = 0; k < nodes->d; k++) {
            const fc_index place = fc_leaf_place(nodes->d, p) + k * FC_LEAF;
            l->rows[i * nodes->d + k] =
                nodes->anchors[place] + (nodes->offsets ? nodes->offsets[place] : 0);
        }
    }
}

static void order_live_points(kd_tree *t, fc_index *old_number) {
    fc_neighbor_index *index = t->index;
    fc_job *job = index->job;
    const fc_index d = t->nodes.d;
    const void *mark = fc_mark(job);
    fc_best *order = FC_NEW(job, fc_best, index->live);
    double *centroids = FC_NEW(job, double, (index->live * d));
    if (fc_failed(job))
        return;
    for (fc_index p = 0, live = 0; live < index->live; p++) {
        order[live].index = live;
        old_number[live] = p;
        live += index->merged_into[p] == p;
    }
    run((loop){t, index->live, .points = old_number, .rows = centroids}, read_leaves,
        (double)d);
    const fc_rows rows = fc_dense_rows(centroids, index->live, d);
    fc_kd_order(job, &rows, &index->space, order, index->live);
    for (fc_index p = 0; p < index->live; p++)
        order[p].index = old_number[order[p].index];
    for (fc_index p = 0; p < index->live; p++)
        old_number[p] = order[p].index;
    fc_release(job, mark);
}

bool fc_renumber_points(fc_neighbor_index *index, fc_index *old_number) {
    if (index->kind != FC_KD_TREE || 2 * index->live > index->count || index->count <= FC_LEAF)
        return false;
    kd_tree *t = index->state;
    fc_job *job = index->job;
    const fc_index n = index->live;
    order_live_points(t, old_number);
    if (fc_failed(job))
        return false;
    fc_gather_in_place(job, index->row, sizeof *index->row, old_number, n);
    fc_gather_in_place(job, t->anchors, (size_t)t->nodes.d * sizeof(double), old_number, n);
    fc_gather_in_place(job, index->offset, sizeof *index->offset, old_number, n);
    fc_gather_in_place(job, index->variance, sizeof(double), old_number, n);
    fc_gather_in_place(job, index->inverse_weight, sizeof(double), old_number, n);
    for (fc_index p = 0; p < n; p++)
        index->merged_into[p] = p;
    index->count = n;
    fill(t);
    return !fc_failed(job);
}

static void make_room_for_centroids(kd_tree *t) {
    fc_neighbor_index *index = t->index;
    const fc_index d = t->nodes.d;
    // Merges read the anchors in the tree's order, which in the source would miss the cache.
    t->anchors = FC_NEW(index->job, double, (index->count * d));
    run((loop){t, index->count, .rows = t->anchors}, read_leaves, (double)d);
    index->anchors = fc_dense_rows(t->anchors, index->count, d);
    t->nodes.offsets = FC_NEW(index->job, double, (fc_round_up(index->count, FC_LEAF) * d));
}

static void read_terms(fc_neighbor_index *index) {
    kd_tree *t = index->state;
    t->nodes.component = index->component;
    t->nodes.core = index->core;
    t->nodes.variance = index->variance;
    t->nodes.inverse_weight = index->inverse_weight;
    if (index->offset && !t->nodes.offsets) {
        make_room_for_centroids(t);
        fill(t);
    } else {
        fit_all(t, false);
    }
}

static void copy_offsets(void *context, fc_index task, int worker) {
    (void)worker;
    const loop *l = context;
    const fc_range changes = fc_chunk(task, RUN, l->count);
    for (fc_index k = changes.begin; k < changes.end; k++)
        copy_offset(l->tree, l->changes[k].kept);
}

static void read_changes(fc_neighbor_index *index, const fc_change *changes, fc_index count) {
    kd_tree *t = index->state;
    if (4 * count > t->filled[0]) {
        run((loop){t, count, .changes = changes}, copy_offsets, 10 * (double)t->nodes.d);
        fit_all(t, true);
        return;
    }
    for (const fc_change *c = changes; c < changes + count; c++) {
        const bool is_merge = c->gone != FC_NONE;
        copy_offset(t, c->kept);
        fit_path(t, c->kept / FC_LEAF, is_merge);
        if (is_merge && c->gone / FC_LEAF != c->kept / FC_LEAF)
            fit_path(t, c->gone / FC_LEAF, true);
    }
}

// Returns about how many nanoseconds it took.
FC_INLINE double answer(const kd_tree *t, fc_query *query, const double *row) {
    const fc_index leaves = fc_kd_walk()->search(&t->nodes, query, row);
    if (query->collector->end)
        query->collector->end(query);
    return (double)(leaves * (30 + 4 * t->nodes.d));
}

static void search_run(void *context, fc_index task, int worker) {
    const loop *l = context;
    const kd_tree *t = l->tree;
    const fc_range queries = fc_chunk(task, RUN, l->count);
    void *scratch = l->scratch + worker * fc_scratch_stride(l->collector);
    const bool is_outside = l->outside != NULL;
    const double *variance = is_outside ? NULL : t->nodes.variance;
    fc_index live[RUN];
    fc_index count = 0;
    for (fc_index k = queries.begin; k < queries.end; k++) {
        live[count] = k;
        count += !variance || variance[k] != INFINITY;
    }
    double unpolled = 0;
    for (fc_index i = 0; i < count; i++) {
        const fc_index k = live[i];
        fc_query query;
        if (!fc_begin_query(&query, l->collector, is_outside, k, worker, scratch))
            continue;
        const double nanoseconds = answer(t, &query, is_outside ? fc_row(l->outside, k) : NULL);
        if (!fc_proceed_after(t->index->job, worker, nanoseconds, &unpolled))
            return;
    }
}

static void search_all(fc_neighbor_index *index, const fc_collector *collector,
                       const fc_rows *outside) {
    kd_tree *t = index->state;
    const void *mark = fc_mark(index->job);
    char *scratch = FC_NEW(index->job, char, (index->workers * fc_scratch_stride(collector)));
    const loop l = {t, outside ? outside->n : index->count, .collector = collector,
                    .outside = outside, .scratch = scratch};
    run(l, search_run, 40 * (double)t->nodes.d + 20 * (double)collector->expected);
    fc_release(index->job, mark);
}

static void search_one(fc_neighbor_index *index, const fc_collector *collector,
                       fc_index point) {
    kd_tree *t = index->state;
    fc_query query;
    if (fc_failed(index->job) || !fc_begin_query(&query, collector, false, point, 0, NULL))
        return;
    const double nanoseconds = answer(t, &query, NULL);
    fc_proceed_after(index->job, 0, nanoseconds, &t->unpolled);
}

static void number_in_tree_order(fc_neighbor_index *index) {
    const void *mark = fc_mark(index->job);
    fc_best *order = FC_NEW(index->job, fc_best, index->count);
    if (fc_failed(index->job))
        return;
    for (fc_index k = 0; k < index->count; k++)
        order[k].index = index->row[k];
    fc_kd_order(index->job, &index->source->rows, &index->space, order, index->count);
    for (fc_index k = 0; k < index->count; k++)
        index->row[k] = order[k].index;
    fc_release(index->job, mark);
}

void fc_build_kd_tree(fc_neighbor_index *index) {
    static const fc_index_methods methods = {search_all, search_one, read_terms, read_changes};
    fc_job *job = index->job;
    const fc_index d = index->space.d;
    const fc_index padded = fc_round_up(index->count, FC_LEAF);
    number_in_tree_order(index);
    kd_tree *t = FC_NEW(job, kd_tree, 1);
    if (fc_failed(job))
        return;
    *t = (kd_tree){.index = index};
    t->nodes = (fc_kd_nodes){
        .d = d, .scales = index->space.scales, .anchors = FC_NEW(job, double, (padded * d))};
    for (fc_index level = 0, groups = padded / FC_LEAF; level == 0 || groups > 1; level++) {
        groups = fc_chunks(groups, FC_FAN);
        t->nodes.groups[level] = FC_NEW(job, double, (groups * fc_group_size(d)));
    }
    index->methods = &methods;
    index->state = t;
    fill(t);
}

double fc_probe_kd_tree(fc_neighbor_index *index) {
    const kd_tree *t = index->state;
    const fc_collector nearest = {.slack = 1};
    fc_use_components(index, false);
    for (fc_index p = 0; p < index->count && !fc_failed(index->job); p++)
        index->component[p] = p / FC_LEAF;
    fc_terms_changed(index);
    fc_index leaves = 0;
    for (fc_index k = 0; k < PROBES && fc_proceed(index->job, 0); k++) {
        fc_query query = {&nearest, .point = k * index->count / PROBES, .limit = INFINITY};
        leaves += fc_kd_walk()->search(&t->nodes, &query, NULL);
    }
    return (double)leaves / PROBES;
}
