// The search for low dimension: a kd-tree of the centroids, at about log n steps a neighbour.
//
// Slots are numbered in the tree's order. A union stays in the leaf of its heavier part and the
// boxes are fitted around it; when many slots have died, the rest are put in order afresh.
#include "base/threads.h"
#include "kernels/boxes.h"
#include "vector/farthest.h"
#include "vector/kdorder.h"
#include "vector/search.h"

enum { RUN = 512, POLL_WORK = 1 << 14 };

typedef struct {
    fc_search search;
    fc_box_tree boxes;
    fc_index filled[FC_MAX_LEVELS]; // boxes on each level
    fc_index work;                  // by lone searches, since the last poll

    // What the current parallel loop works on.
    fc_index level, count;
    bool labels_only;
    const fc_pair *pairs;
    const fc_best *order;
    double *spare;
} kdtree;

typedef struct {
    fc_query query;
    const fc_clusters *clusters;
    int worker;
} errand;

static void run(kdtree *t, fc_task *task, fc_index count, double nanoseconds_each) {
    fc_job *job = t->search.clusters->job;
    t->count = count;
    fc_parallel(job, fc_start_workers(job, nanoseconds_each * (double)count),
                fc_chunks(count, RUN), task, t);
}

static void fit_boxes(void *context, fc_index task, int worker) {
    (void)worker;
    const kdtree *t = context;
    fc_boxes()->fit(&t->boxes, t->level, fc_chunk(task, RUN, t->count), t->filled[t->level],
                    t->labels_only);
}

static void fit_all(kdtree *t, bool labels_only) {
    fc_index below = fc_chunks(t->search.clusters->count, FC_LEAF);
    t->labels_only = labels_only;
    for (t->level = 0; t->level == 0 || below > 1;
         below = fc_chunks(below, FC_FAN), t->level++) {
        t->filled[t->level] = below;
        run(t, fit_boxes, fc_round_up(below, FC_FAN), 20 * (double)t->boxes.d);
    }
    t->boxes.levels = t->level;
}

static void fit_path(kdtree *t, fc_index slot) {
    fc_index box = slot / FC_LEAF;
    for (fc_index level = 0; level < t->boxes.levels; level++, box /= FC_FAN)
        fc_boxes()->fit(&t->boxes, level, (fc_range){box, box + 1}, box + 1, false);
}

static double farthest_pair(const fc_query *query, fc_index other, double limit) {
    const errand *e = (const errand *)query;
    const fc_clusters *c = e->clusters;
    return fc_farthest(c->family, c->node[query->slot], c->node[other], limit, e->worker);
}

// Returns the number of leaves read.
FC_INLINE fc_index search_from(kdtree *t, fc_index slot, int worker) {
    fc_clusters *c = t->search.clusters;
    errand e = {{slot, fc_horizon(c, slot), c->component ? 1 : FC_SLACK,
                 .cost = c->family ? farthest_pair : NULL},
                c,
                worker};
    fc_boxes()->nearest(&t->boxes, &e.query);
    if (e.query.best.index == FC_NONE)
        c->reach[slot] = e.query.best.value;
    else
        fc_settle(c, slot, (fc_finding){e.query.best, e.query.runner_up});
    return e.query.leaves;
}

static bool keep_going(const kdtree *t, fc_index *work, fc_index leaves, int worker) {
    if ((*work += leaves * t->boxes.d) < POLL_WORK)
        return true;
    *work = 0;
    return fc_proceed(t->search.clusters->job, worker);
}

static void search_slots(void *context, fc_index task, int worker) {
    kdtree *t = context;
    const fc_clusters *c = t->search.clusters;
    fc_range slots = fc_chunk(task, RUN, t->count);
    for (fc_index slot = slots.begin, work = 0; slot < slots.end; slot++)
        if (fc_needs_search(c, slot) &&
            !keep_going(t, &work, search_from(t, slot, worker), worker))
            return;
}

static void find_all(fc_search *search) {
    kdtree *t = (kdtree *)search;
    run(t, search_slots, search->clusters->count, 40 * (double)t->boxes.d);
}

static void find(fc_search *search, fc_index slot) {
    kdtree *t = (kdtree *)search;
    keep_going(t, &t->work, search_from(t, slot, 0), 0);
}

static void unite_pairs(void *context, fc_index task, int worker) {
    (void)worker;
    const kdtree *t = context;
    const fc_box_tree *b = &t->boxes;
    fc_range pairs = fc_chunk(task, RUN, t->count);
    for (fc_index k = pairs.begin; k < pairs.end; k++) {
        fc_index kept = fc_leaf_place(b->d, t->pairs[k].kept);
        fc_index gone = fc_leaf_place(b->d, t->pairs[k].gone);
        fc_clusters_unite(t->search.clusters, t->pairs[k],
                          (fc_centroid){b->anchors + kept, b->offsets + kept},
                          (fc_centroid){b->anchors + gone, b->offsets + gone}, FC_LEAF,
                          b->offsets + kept);
    }
}

static void merge(fc_search *search, const fc_pair *pairs, fc_index count) {
    kdtree *t = (kdtree *)search;
    t->pairs = pairs;
    run(t, unite_pairs, count, 10 * (double)t->boxes.d);
    if (4 * count > t->filled[0]) {
        fit_all(t, false);
        return;
    }
    for (fc_index k = 0; k < count; k++) {
        fit_path(t, pairs[k].kept);
        if (pairs[k].kept / FC_LEAF != pairs[k].gone / FC_LEAF)
            fit_path(t, pairs[k].gone);
    }
}

// Fills the leaves from the anchors' rows and, if there are any, the offsets in `spare`.
static void pack_slots(void *context, fc_index task, int worker) {
    (void)worker;
    const kdtree *t = context;
    const fc_clusters *c = t->search.clusters;
    const fc_box_tree *b = &t->boxes;
    fc_range slots = fc_chunk(task, RUN, t->count);
    for (fc_index slot = slots.begin; slot < slots.end; slot++) {
        bool is_real = slot < c->count;
        for (fc_index k = 0, at = fc_leaf_place(b->d, slot); k < b->d; k++, at += FC_LEAF) {
            b->anchors[at] = is_real ? fc_anchor(c, slot)[k] : NAN;
            if (b->offsets)
                b->offsets[at] =
                    is_real && t->spare ? t->spare[t->order[slot].index * b->d + k] : 0;
        }
    }
}

static void pack(kdtree *t) {
    run(t, pack_slots, fc_round_up(t->search.clusters->count, FC_LEAF), 4 * (double)t->boxes.d);
    fit_all(t, false);
}

// Writes each slot's centroid as a row of `spare`, or with no `order` yet, its offset.
static void unpack_slots(void *context, fc_index task, int worker) {
    (void)worker;
    const kdtree *t = context;
    const fc_box_tree *b = &t->boxes;
    fc_range slots = fc_chunk(task, RUN, t->count);
    for (fc_index slot = slots.begin; slot < slots.end; slot++)
        for (fc_index k = 0, at = fc_leaf_place(b->d, slot); k < b->d; k++, at += FC_LEAF)
            t->spare[slot * b->d + k] = b->offsets[at] + (t->order ? 0 : b->anchors[at]);
}

static void rebuild(fc_search *search) {
    kdtree *t = (kdtree *)search;
    fc_clusters *c = search->clusters;
    const fc_index d = t->boxes.d;
    fc_best *order = FC_NEW(c->job, fc_best, fc_live(c) + 1);
    t->spare = FC_NEW(c->job, double, c->count *d), t->order = NULL;
    if (fc_failed(c->job))
        return;
    for (fc_index slot = 0, live = 0; slot < c->count; slot++)
        order[live].index = slot, live += c->born[slot] != FC_DEAD;
    run(t, unpack_slots, c->count, (double)d);
    fc_kd_order(c->job, t->spare, d, order, fc_live(c), FC_LEAF);
    t->order = order;
    run(t, unpack_slots, c->count, (double)d);
    fc_clusters_reorder(c, order, FC_LEAF);
    pack(t);
}

static void relabel(fc_search *search) { fit_all((kdtree *)search, true); }

static void order_rows(fc_clusters *c) {
    const void *mark = fc_mark(c->job);
    fc_best *order = FC_NEW(c->job, fc_best, c->count);
    if (fc_failed(c->job))
        return;
    for (fc_index k = 0; k < c->count; k++)
        order[k].index = c->row[k];
    fc_kd_order(c->job, c->points.rows, c->points.d, order, c->count, FC_LEAF);
    for (fc_index k = 0; k < c->count; k++)
        c->row[k] = order[k].index;
    fc_release(c->job, mark);
}

fc_search *fc_kdtree_new(fc_clusters *c) {
    fc_job *job = c->job;
    order_rows(c);
    if (c->method == FC_COMPLETE) {
        c->node = FC_NEW(job, fc_index, c->count);
        c->family = fc_family_new(job, c->points);
    }
    fc_clusters_open(c, FC_LEAF);
    kdtree *t = FC_ZEROS(job, kdtree, 1);
    if (fc_failed(job))
        return NULL;
    const fc_index d = c->points.d, room = fc_round_up(c->count, FC_LEAF);
    t->search = (fc_search){c, find_all, find, merge, c->component ? relabel : rebuild, 16};
    t->boxes = (fc_box_tree){.d = d,
                             .anchors = FC_NEW(job, double, room *d),
                             .offsets = c->component ? NULL : FC_NEW(job, double, room *d),
                             .component = c->component,
                             .spread = c->spread,
                             .lightness = c->lightness};
    for (fc_index level = 0, groups = room / FC_LEAF; level == 0 || groups > 1; level++) {
        groups = fc_chunks(groups, FC_FAN);
        t->boxes.groups[level] = FC_NEW(job, double, groups *fc_group_size(d));
    }
    pack(t);
    return fc_failed(job) ? NULL : &t->search;
}

double fc_kdtree_probe(fc_search *search, fc_index searches) {
    fc_index leaves = 0;
    for (fc_index k = 0; k < searches && fc_proceed(search->clusters->job, 0); k++)
        leaves += search_from((kdtree *)search, k * search->clusters->count / searches, 0);
    return (double)leaves / (double)searches;
}
