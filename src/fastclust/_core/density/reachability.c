#include "density/reachability.h"

#include "graph/spanning_forest.h"
#include "neighbors/nearest.h"

// The index cannot divide distances by alpha. So the cores are multiplied by it instead, and
// the heights divided afterwards.
void fc_reachability_linkage(fc_neighbor_index *index, fc_index min_samples, double alpha,
                             double *core, double *Z) {
    fc_job *job = index->job;
    const fc_index n = index->source->n;
    if (min_samples > 1)
        fc_kth_distances(index, min_samples - 1, core);
    fc_edge *edges = FC_NEW(job, fc_edge, n);
    double *scaled = alpha == 1 ? core : FC_NEW(job, double, n);
    if (fc_failed(job))
        return;
    for (fc_index row = 0; row < n; row++) {
        core[row] = min_samples > 1 ? fc_greater(core[row], 0) : 0;
        scaled[row] = core[row] * alpha;
    }
    const void *mark = fc_mark(job);
    fc_spanning_tree(index, scaled, edges);
    fc_release(job, mark);
    if (fc_failed(job))
        return;
    for (fc_index k = 0; alpha != 1 && k < n - 1; k++)
        edges[k].height /= alpha;
    fc_write_linkage(job, edges, n, true, Z);
}
