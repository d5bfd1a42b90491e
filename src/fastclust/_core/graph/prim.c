// Prim's spanning tree (for single linkage, Gower and Ross 1969). O(n^2) time, O(nd) memory,
// and for slow metrics up to 256 MB.
//
// The tree grows from row 0 and takes the lowest row on a tie, as SciPy's does.
#include "base/threads.h"
#include "distance/block.h"
#include "distance/pairwise.h"
#include "distance/storage.h"
#include "graph/spanning_forest.h"
#include "kernels/reductions.h"

enum { RUN = 64 }; // rows are dealt to the partitions in runs

// One worker's part of the rows outside the tree. A row that has joined stays for a while,
// with NaN as its bound.
typedef struct {
    _Alignas(64) fc_block block;
    double *bounds, *values;
    fc_index joined;
    fc_best nearest;
    fc_index culprit; // a row at an invalid distance from the newest, or FC_NONE
} partition;

typedef struct {
    const double *core;
    double greatest_valid; // distance
    partition *partitions;
    fc_index count;
    fc_index newest;
} tree;

static void drop_joined(partition *p) {
    fc_index kept = 0;
    for (fc_index c = 0; c < p->block.count; c++) {
        p->block.ids[kept] = p->block.ids[c];
        p->bounds[kept] = p->bounds[c];
        kept += !isnan(p->bounds[c]);
    }
    fc_block_pack(&p->block, kept);
    p->joined = 0;
}

static fc_index find_culprit(const partition *p, double greatest_valid) {
    if (fc_reductions()->extent(p->values, p->block.count).finite)
        return FC_NONE;
    for (fc_index c = 0; c < p->block.count; c++)
        if (!(p->values[c] > -INFINITY && p->values[c] <= greatest_valid))
            return p->block.ids[c];
    return FC_NONE;
}

static void relax_partition(void *context, fc_index task, int worker) {
    (void)worker;
    const tree *t = context;
    partition *p = &t->partitions[task];
    if (t->newest / RUN % t->count == task) {
        p->bounds[fc_block_find(&p->block, t->newest)] = NAN;
        p->joined++;
        if (p->joined > 8 + p->block.count / 32)
            drop_joined(p);
    }
    const fc_index *ids = p->block.ids;
    const fc_index count = p->block.count;
    fc_block_row(&p->block, t->newest, p->values);
    p->culprit = find_culprit(p, t->greatest_valid);
    for (fc_index c = 0; t->core && c < count; c++)
        p->values[c] =
            fc_greater(fc_greater(t->core[t->newest], t->core[ids[c]]), p->values[c]);
    p->nearest = fc_reductions()->relax(p->bounds, p->values, count);
    if (p->nearest.index == FC_NONE)
        p->nearest.index = fc_reductions()->find(p->bounds, count, INFINITY);
    p->nearest.index = p->nearest.index == FC_NONE ? INT64_MAX : ids[p->nearest.index];
}

static void deal_rows(fc_job *job, const fc_source *source, tree *t) {
    const fc_index n = source->n;
    const fc_index capacity = fc_min(n, fc_chunks(fc_chunks(n, RUN), t->count) * RUN);
    for (fc_index k = 0; k < t->count && !fc_failed(job); k++) {
        partition *p = &t->partitions[k];
        p->block = fc_block_new(job, source, capacity);
        p->bounds = FC_NEW(job, double, capacity);
        p->values = FC_NEW(job, double, capacity);
        if (fc_failed(job))
            return;
        fc_index count = 0;
        for (fc_index first = k * RUN; first < n; first += t->count * RUN) {
            for (fc_index i = first; i < fc_min(first + RUN, n); i++, count++) {
                p->bounds[count] = INFINITY;
                p->block.ids[count] = i;
            }
        }
        fc_block_pack_large(job, &p->block, count);
    }
}

void fc_prim(fc_job *job, const fc_source *source, const double *core, fc_edge *edges) {
    const fc_index n = source->n;
    const double greatest_valid = source->stored ? INFINITY : DBL_MAX;
    fc_source triangle;
    if (fc_worth_storing(job, source,
                         (fc_access){.reads = 1, .by_rows = true, .budget = 0x1p28})) {
        double *distances = FC_NEW(job, double, fc_pairs(n));
        fc_pdist(job, source, distances, false);
        triangle = fc_condensed_source(distances, n);
        source = &triangle;
    }
    if (fc_failed(job))
        return;
    const int workers = fc_row_workers(job, source);
    tree t = {core, greatest_valid, FC_ZEROS(job, partition, workers), .count = workers};
    deal_rows(job, source, &t);
    fc_expect(job, fc_pairs(n));
    for (fc_index k = 0; k < n - 1; k++) {
        if (!fc_parallel(job, workers, workers, relax_partition, &t))
            return;
        fc_best nearest = {INFINITY, INT64_MAX};
        fc_index culprit = n;
        for (const partition *p = t.partitions; p < t.partitions + workers; p++) {
            nearest = fc_better(p->nearest, nearest);
            culprit = p->culprit == FC_NONE ? culprit : fc_min(p->culprit, culprit);
        }
        if (culprit < n) {
            job->culprits[0] = fc_min(t.newest, culprit);
            job->culprits[1] = fc_max(t.newest, culprit);
            fc_fail(job, FC_NOT_FINITE);
            return;
        }
        edges[k] = (fc_edge){t.newest, nearest.index, nearest.value};
        t.newest = nearest.index;
        if (!fc_count_row(job, n, n - 1 - k))
            return;
    }
}
