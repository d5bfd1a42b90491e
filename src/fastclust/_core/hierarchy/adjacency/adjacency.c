// What comes before and after the merging, under any method.
#include "hierarchy/adjacency/adjacency.h"

#include "base/disjoint_sets.h"
#include "base/threads.h"
#include "distance/block.h"

typedef struct {
    fc_connectivity graph;
    fc_index edges_per_task;
    fc_block *blocks; // by worker
    double *out;
} measuring;

static void measure_edges(void *context, fc_index task, int worker) {
    const measuring *m = context;
    const fc_index *first = m->graph.first;
    const fc_range edges = fc_chunk(task, m->edges_per_task, m->graph.n_edges);
    for (fc_index begin = edges.begin, end = begin; begin < edges.end; begin = end) {
        while (end < edges.end && first[end] == first[begin])
            end++;
        fc_block_read_list(&m->blocks[worker], NULL, first[begin], m->graph.second + begin,
                           end - begin, m->out + begin);
    }
}

void fc_edge_distances(fc_job *job, const fc_source *source, fc_connectivity graph,
                       double *out) {
    const double cost = 30 + FC_PANEL * fc_source_cost(source); // nanoseconds an edge
    const int workers = fc_start_workers(job, cost * (double)graph.n_edges);
    measuring m = {graph, 1 + (fc_index)(1e5 / cost), FC_NEW(job, fc_block, workers), out};
    for (int w = 0; w < workers && !fc_failed(job); w++)
        m.blocks[w] = fc_block_new(job, source, FC_PANEL);
    fc_parallel(job, workers, fc_chunks(graph.n_edges, m.edges_per_task), measure_edges, &m);
}

void fc_write_constrained_linkage(fc_job *job, fc_edge *merges, fc_index count, fc_index n,
                                  double *Z) {
    if (count < n - 1) {
        fc_index *sets = fc_disjoint_sets_new(job, n);
        if (!sets)
            return;
        for (fc_index k = 0; k < count; k++) {
            const fc_index a = fc_find_root(sets, merges[k].a);
            const fc_index b = fc_find_root(sets, merges[k].b);
            sets[fc_max(a, b)] = fc_min(a, b);
        }
        for (fc_index row = 1; row < n; row++)
            if (sets[row] == row)
                merges[count++] = (fc_edge){0, row, INFINITY};
    }
    fc_write_linkage(job, merges, n, false, Z);
}
