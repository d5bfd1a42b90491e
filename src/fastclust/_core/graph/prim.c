// Single linkage as Prim's spanning tree (Gower and Ross 1969). O(n^2) time, O(nd) memory.
//
// The tree grows from row 0 and takes the lowest row on a tie. Like SciPy, it links each new
// row to the one added before it: once sorted, that yields the same clusters as the true edges.
#include "graph/spanning_forest.h"
#include "kernels/reductions.h"

#include "base/threads.h"
#include "distance/block.h"
#include "distance/scan.h"

enum { RUN = 64 }; // rows are dealt to the shares in runs

// One worker's part of the rows outside the tree. A row that has joined stays for a while,
// with NaN as its bound.
typedef struct {
    _Alignas(64) fc_block block;
    double *bounds, *values;
    fc_index joined;
    fc_best nearest;
    bool finite;
} share;

typedef struct {
    share *shares;
    fc_index count, newest;
} growth;

static void drop_joined(share *s) {
    fc_index kept = 0;
    for (fc_index c = 0; c < s->block.count; c++) {
        s->block.ids[kept] = s->block.ids[c], s->bounds[kept] = s->bounds[c];
        kept += s->bounds[c] == s->bounds[c];
    }
    fc_block_pack(&s->block, kept);
    s->joined = 0;
}

static void relax_share(void *context, fc_index task, int worker) {
    (void)worker;
    const growth *g = context;
    share *s = &g->shares[task];
    if (g->newest / RUN % g->count == task) {
        s->bounds[fc_block_find(&s->block, g->newest)] = NAN;
        if (++s->joined > 8 + s->block.count / 32)
            drop_joined(s);
    }
    fc_block_row(&s->block, g->newest, s->values);
    s->finite = fc_reductions()->extent(s->values, s->block.count).finite;
    s->nearest = fc_reductions()->relax(s->bounds, s->values, s->block.count);
    if (s->nearest.index != FC_NONE)
        s->nearest.index = s->block.ids[s->nearest.index];
}

void fc_prim(fc_job *job, const fc_source *source, fc_edge *merges) {
    const fc_index n = source->n;
    int workers = fc_row_workers(job, source);
    growth g = {FC_ZEROS(job, share, workers), workers, 0};
    fc_index capacity = fc_min(n, fc_chunks(fc_chunks(n, RUN), workers) * RUN);
    for (int w = 0; w < workers && !fc_failed(job); w++) {
        share *s = &g.shares[w];
        s->block = fc_block_new(job, source, capacity);
        s->bounds = FC_NEW(job, double, capacity), s->values = FC_NEW(job, double, capacity);
        if (fc_failed(job))
            return;
        fc_index count = 0;
        for (fc_index first = w * RUN; first < n; first += workers * RUN)
            for (fc_index i = first; i < fc_min(first + RUN, n); i++)
                s->bounds[count] = INFINITY, s->block.ids[count++] = i;
        fc_block_pack_large(job, &s->block, count);
    }

    fc_expect(job, fc_pairs(n));
    double unpolled = 0;
    for (fc_index k = 0; k < n - 1; k++) {
        if (!fc_parallel(job, workers, workers, relax_share, &g))
            return;
        fc_best nearest = FC_NO_BEST;
        for (int w = 0; w < workers; w++) {
            nearest = fc_better(g.shares[w].nearest, nearest);
            if (!g.shares[w].finite) {
                fc_validate(job, source, false, NULL);
                fc_fail(job, FC_NOT_FINITE);
            }
        }
        merges[k] = (fc_edge){g.newest, nearest.index, nearest.value};
        g.newest = nearest.index;
        fc_advance(job, n - 1 - k);
        if (!fc_proceed_after(job, 0, (double)(n - k) * fc_source_cost(source), &unpolled))
            return;
    }
}
