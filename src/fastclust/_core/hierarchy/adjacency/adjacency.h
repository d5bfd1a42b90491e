// Linkage under a connectivity constraint: only clusters that touch in a graph may merge.
//
// The definitions are scikit-learn's. Single linkage needs nothing from here but the edges'
// distances, as it is Kruskal's algorithm.
#pragma once

#include "distance/source.h"
#include "graph/dendrogram.h"
#include "hierarchy/method.h"

// An undirected graph on n rows, with no loops, and each edge once.
typedef struct {
    fc_index n, n_edges;
    const fc_index *first, *second;
} fc_connectivity;

// The distance along each edge. It is quickest if edges with the same `first` are together.
void fc_edge_distances(fc_job *job, const fc_source *source, fc_connectivity graph,
                       double *out);

// The next two write merges in the order of their making, and return how many: n less the
// number of components. `sizes` are the rows' weights.

// Average or complete linkage, in O(m log^2 m) time for m edges. It overwrites `sizes`.
fc_index fc_link_edges(fc_job *job, fc_connectivity graph, const double *distances,
                       fc_method method, double *sizes, fc_edge *merges);

// Ward's linkage of n rows of d columns, which are overwritten.
fc_index fc_link_adjacent_centroids(fc_job *job, fc_connectivity graph, double *rows,
                                    fc_index d, const double *sizes, fc_edge *merges);

// Adds merges at infinity, which join the components in the order of their first rows, and
// writes the linkage matrix. `merges` has room for n.
void fc_write_constrained_linkage(fc_job *job, fc_edge *merges, fc_index count, fc_index n,
                                  double *Z);
