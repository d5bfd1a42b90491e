// Kruskal's spanning forest (1956), in nearly linear time. The earlier edge wins a tie.
#include "graph/kruskal.h"

#include "base/disjoint_sets.h"
#include "base/sort.h"

fc_index fc_kruskal(fc_job *job, const fc_edge *edges, fc_index count, fc_index n,
                    fc_edge *forest) {
    fc_best *order = FC_NEW(job, fc_best, count);
    fc_index *parent = fc_disjoint_sets_new(job, n);
    fc_index kept = 0;
    if (fc_failed(job))
        return 0;
    for (fc_index e = 0; e < count && (e % 65536 || fc_proceed(job, 0)); e++)
        order[e] = (fc_best){edges[e].height, e};
    if (fc_failed(job))
        return 0;
    fc_sort(job, order, count);
    for (fc_index e = 0; e < count && (e % 65536 || fc_proceed(job, 0)); e++) {
        fc_edge edge = edges[order[e].index];
        const fc_index a = fc_find_root(parent, edge.a);
        const fc_index b = fc_find_root(parent, edge.b);
        if (a != b) {
            parent[fc_max(a, b)] = fc_min(a, b);
            forest[kept++] = edge;
        }
    }
    return kept;
}
