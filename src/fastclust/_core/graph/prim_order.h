// Prim's tree of a sparse graph, and the heights at which it joins any two points.
#pragma once

#include "graph/dendrogram.h"

// Takes the steps of prim.c from the first of `points`, along these edges alone. They are the
// same steps if every edge of every minimum spanning tree is there. O(edges + n^2 / 100) time.
void fc_grow_tree(fc_job *job, const fc_edge *edges, fc_index n_edges, fc_range points,
                  fc_edge *steps);

// In Prim's order every cluster is a run, so two points join at the highest step between them.
typedef struct {
    fc_index count;
    fc_index *places; // in that order, by point, counting from the first
    double *highest;  // row k: the highest of 2^k steps, from each place on
} fc_skyline;

fc_skyline fc_skyline_new(fc_job *job, const fc_edge *steps, fc_range points);

FC_INLINE double fc_joining_height(const fc_skyline *skyline, fc_index p, fc_index q) {
    const fc_index low = fc_min(p, q), high = fc_max(p, q);
    if (low == high)
        return -INFINITY;
    const int k = 63 - __builtin_clzll((uint64_t)(high - low));
    const double *row = skyline->highest + k * skyline->count;
    return fc_greater(row[low], row[high - ((fc_index)1 << k)]);
}
