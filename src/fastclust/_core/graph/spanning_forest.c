#include "graph/spanning_forest.h"

// Filtering spends a microsecond on each row, to stream distances or to compute them in tiles.
bool fc_suits_edge_filter(const fc_source *source) {
    if (source->stored)
        return source->n >= (source->is_float32 ? 5000 : 3000);
    return source->n >= 1000 && source->metric.cost >= 1.5;
}

void fc_spanning_tree(fc_neighbor_index *index, const double *core, fc_edge *edges) {
    fc_job *job = index->job;
    if (index->kind != FC_BRUTE_FORCE) {
        fc_boruvka(index, core, false, edges);
        return;
    }
    if (fc_suits_edge_filter(index->source)) {
        const void *mark = fc_mark(job);
        fc_filter_edges(job, index->source, core, edges);
        fc_release(job, mark);
        if (!fc_resume(job))
            return;
    }
    fc_prim(job, index->source, core, edges);
}
