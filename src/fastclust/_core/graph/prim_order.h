// Prim's order on a sparse graph, and the heights at which its tree joins any two points.
#pragma once

#include "graph/dendrogram.h"

// Takes the steps of prim.c from the first of `points`, along these edges alone. They are the
// same steps if every edge of every minimum spanning tree is there. O(edges + n^2 / 100) time.
void fc_prim_order(fc_job *job, const fc_edge *edges, fc_index n_edges, fc_range points,
                   fc_edge *steps);

// In Prim's order every cluster is a run, so two points join at the highest step between them:
// a range maximum, which a sparse table answers in constant time.
typedef struct {
    fc_index count;
    fc_index *places; // in that order, by point, counting from the first
    double *highest;  // row k: the highest of 2^k steps, from each place on
} fc_range_maxima;

fc_range_maxima fc_range_maxima_new(fc_job *job, const fc_edge *steps, fc_range points);

FC_INLINE double fc_joining_height(const fc_range_maxima *maxima, fc_index place,
                                   fc_index other_place) {
    const fc_index low = fc_min(place, other_place);
    const fc_index high = fc_max(place, other_place);
    if (low == high)
        return -INFINITY;
    const int k = 63 - __builtin_clzll((uint64_t)(high - low));
    const double *row = maxima->highest + k * maxima->count;
    return fc_greater(row[low], row[high - ((fc_index)1 << k)]);
}
