// The index for few dimensions: a kd-tree, at about log n steps a neighbour.
//
// Points are numbered in the tree's order. A centroid stays in its leaf as it moves, and the
// boxes are fitted around it. When half the points have merged, the rest get new positions.
#include "base/threads.h"
#include "kernels/kd_walk.h"
#include "neighbors/kd_order.h"
#include "neighbors/kinds.h"

enum { RUN = 512, PROBES = 32 };

typedef struct {
    fc_neighbor_index *index;
    fc_kd_nodes nodes;
    fc_index size;                  // positions in use, those of merged points included
    fc_index filled[FC_MAX_LEVELS]; // boxes on each level
    fc_index *point;                // by position, once there are centroids
    fc_index *position;             // and the reverse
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
    double *rows;
} loop;

static void run(loop l, fc_task *task, double nanoseconds_each) {
    const fc_neighbor_index *index = l.tree->index;
    const int useful = fc_start_workers(index->job, nanoseconds_each * (double)l.count);
    const int workers = (int)fc_min(useful, index->workers);
    fc_parallel(index->job, workers, fc_chunks(l.count, RUN), task, &l);
}

static fc_index point_at(const kd_tree *t, fc_index position) {
    return t->point ? t->point[position] : position;
}

static fc_index position_of(const kd_tree *t, fc_index point) {
    return t->position ? t->position[point] : point;
}

static void fit_boxes(void *context, fc_index task, int worker) {
    (void)worker;
    const loop *l = context;
    fc_kd_walk()->fit(&l->tree->nodes, l->level, fc_chunk(task, RUN, l->count),
                      l->tree->filled[l->level], l->edges);
}

static void fit_all(kd_tree *t, bool edges) {
    fc_index boxes = fc_chunks(t->size, FC_LEAF);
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

static void vacate(kd_tree *t, fc_index position) {
    t->nodes.variance[position] = INFINITY;
    t->nodes.inverse_weight[position] = 0;
}

static void copy_centroid(kd_tree *t, fc_index position, fc_index point) {
    const fc_neighbor_index *index = t->index;
    const double *offset = index->offset[point];
    double *to = t->nodes.offsets + fc_leaf_place(t->nodes.d, position);
    for (fc_index k = 0; k < t->nodes.d; k++)
        to[k * FC_LEAF] = offset ? offset[k] : 0;
    t->nodes.variance[position] = index->variance[point];
    t->nodes.inverse_weight[position] = index->inverse_weight[point];
}

static void fill_leaves(void *context, fc_index task, int worker) {
    (void)worker;
    const loop *l = context;
    kd_tree *t = l->tree;
    const fc_range positions = fc_chunk(task, RUN, l->count);
    for (fc_index at = positions.begin; at < positions.end; at++) {
        const bool is_spare = at >= t->size;
        const fc_index point = point_at(t, is_spare ? 0 : at);
        const double *anchor = fc_row(&t->index->anchors, point);
        double *to = t->nodes.anchors + fc_leaf_place(t->nodes.d, at);
        for (fc_index k = 0; k < t->nodes.d; k++)
            to[k * FC_LEAF] = is_spare ? NAN : anchor[k];
        if (t->nodes.offsets) {
            copy_centroid(t, at, point);
            if (is_spare)
                vacate(t, at);
        }
    }
}

static void fill(kd_tree *t) {
    run((loop){t, .count = fc_round_up(t->size, FC_LEAF)}, fill_leaves, 4 * (double)t->nodes.d);
    fit_all(t, true);
}

// Writes each position's centroid as a row.
static void read_leaves(void *context, fc_index task, int worker) {
    (void)worker;
    const loop *l = context;
    const fc_kd_nodes *nodes = &l->tree->nodes;
    const fc_range positions = fc_chunk(task, RUN, l->count);
    for (fc_index at = positions.begin; at < positions.end; at++) {
        for (fc_index k = 0; k < nodes->d; k++) {
            const fc_index place = fc_leaf_place(nodes->d, at) + k * FC_LEAF;
            l->rows[at * nodes->d + k] =
                nodes->anchors[place] + (nodes->offsets ? nodes->offsets[place] : 0);
        }
    }
}

static void rebuild(kd_tree *t) {
    fc_neighbor_index *index = t->index;
    fc_job *job = index->job;
    const fc_index d = t->nodes.d;
    const void *mark = fc_mark(job);
    fc_best *order = FC_NEW(job, fc_best, index->live + 1);
    double *centroids = FC_NEW(job, double, (t->size * d));
    if (fc_failed(job))
        return;
    for (fc_index at = 0, live = 0; at < t->size; at++) {
        order[live].index = at;
        live += index->merged_into[t->point[at]] == t->point[at];
    }
    run((loop){t, t->size, .rows = centroids}, read_leaves, (double)d);
    const fc_rows rows = fc_dense_rows(centroids, t->size, d);
    t->size = index->live;
    fc_kd_order(job, &rows, &index->space, order, t->size);
    for (fc_index at = 0; at < t->size; at++)
        order[at].index = t->point[order[at].index];
    for (fc_index at = 0; at < t->size; at++) {
        t->point[at] = order[at].index;
        t->position[order[at].index] = at;
    }
    fc_release(job, mark);
    fill(t);
}

static void make_room_for_centroids(kd_tree *t) {
    fc_neighbor_index *index = t->index;
    fc_job *job = index->job;
    const fc_index d = t->nodes.d;
    const fc_index padded = fc_round_up(t->size, FC_LEAF);

    // Merges read the anchors in the tree's order, which in the source would miss the cache.
    double *anchors = FC_NEW(job, double, (t->size * d));
    run((loop){t, t->size, .rows = anchors}, read_leaves, (double)d);
    index->anchors = fc_dense_rows(anchors, t->size, d);

    t->nodes.offsets = FC_NEW(job, double, (padded * d));
    t->nodes.variance = FC_NEW(job, double, padded);
    t->nodes.inverse_weight = FC_NEW(job, double, padded);
    t->point = FC_NEW(job, fc_index, t->size);
    t->position = FC_NEW(job, fc_index, t->size);
    t->nodes.point = t->point;
    for (fc_index at = 0; at < t->size && !fc_failed(job); at++) {
        t->point[at] = at;
        t->position[at] = at;
    }
}

static void read_terms(fc_neighbor_index *index) {
    kd_tree *t = index->state;
    t->nodes.component = index->component;
    t->nodes.core = index->core;
    if (!index->offset) {
        fit_all(t, false);
        return;
    }
    if (!t->nodes.offsets)
        make_room_for_centroids(t);
    fill(t);
}

static void copy_change(kd_tree *t, fc_change change) {
    copy_centroid(t, t->position[change.kept], change.kept);
    if (change.gone != FC_NONE)
        vacate(t, t->position[change.gone]);
}

static void copy_changes(void *context, fc_index task, int worker) {
    (void)worker;
    const loop *l = context;
    const fc_range changes = fc_chunk(task, RUN, l->count);
    for (fc_index k = changes.begin; k < changes.end; k++)
        copy_change(l->tree, l->changes[k]);
}

static void read_changes(fc_neighbor_index *index, const fc_change *changes, fc_index count) {
    kd_tree *t = index->state;
    const bool are_many = 4 * count > t->filled[0];
    if (are_many)
        run((loop){t, count, .changes = changes}, copy_changes, 10 * (double)t->nodes.d);
    for (fc_index k = 0; k < count && !are_many; k++) {
        const bool is_merge = changes[k].gone != FC_NONE;
        const fc_index leaf = t->position[changes[k].kept] / FC_LEAF;
        copy_change(t, changes[k]);
        fit_path(t, leaf, is_merge);
        if (is_merge && t->position[changes[k].gone] / FC_LEAF != leaf)
            fit_path(t, t->position[changes[k].gone] / FC_LEAF, true);
    }
    if (2 * index->live <= t->size && t->size > FC_LEAF)
        rebuild(t);
    else if (are_many)
        fit_all(t, true);
}

// Returns about how many nanoseconds it took.
FC_INLINE double answer(const kd_tree *t, fc_kd_start start, fc_query *query) {
    const fc_index leaves = fc_kd_walk()->search(&t->nodes, start, query);
    query->collector->end(query);
    return (double)(leaves * (30 + 4 * t->nodes.d));
}

static void search_run(void *context, fc_index task, int worker) {
    const loop *l = context;
    const kd_tree *t = l->tree;
    const fc_range queries = fc_chunk(task, RUN, l->count);
    void *scratch = l->scratch + worker * fc_scratch_stride(l->collector);
    double unpolled = 0;
    for (fc_index k = queries.begin; k < queries.end; k++) {
        const bool is_outside = l->outside != NULL;
        if (!is_outside && t->nodes.offsets && t->nodes.variance[k] == INFINITY)
            continue;
        fc_query query;
        const fc_index number = is_outside ? k : point_at(t, k);
        if (!fc_begin_query(&query, l->collector, is_outside, number, worker, scratch))
            continue;
        const fc_kd_start start = {is_outside ? FC_NONE : k,
                                   is_outside ? fc_row(l->outside, k) : NULL};
        if (!fc_proceed_after(t->index->job, worker, answer(t, start, &query), &unpolled))
            return;
    }
}

static void search_all(fc_neighbor_index *index, const fc_collector *collector,
                       const fc_rows *outside) {
    kd_tree *t = index->state;
    const void *mark = fc_mark(index->job);
    char *scratch = FC_NEW(index->job, char, index->workers *fc_scratch_stride(collector));
    const loop l = {t, outside ? outside->n : t->size, .collector = collector,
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
    const double nanoseconds = answer(t, (fc_kd_start){position_of(t, point), NULL}, &query);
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
    *t = (kd_tree){.index = index, .size = index->count};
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
    fc_index leaves = 0;
    for (fc_index k = 0; k < PROBES && fc_proceed(index->job, 0); k++) {
        fc_query query = {.collector = &nearest, .limit = INFINITY};
        const fc_kd_start start = {k * index->count / PROBES, NULL};
        leaves += fc_kd_walk()->search(&t->nodes, start, &query);
    }
    return (double)leaves / PROBES;
}
