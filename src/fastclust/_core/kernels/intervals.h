// The inner loop of optimal k-means in one column (kmeans/optimal.c): for each place where a
// cluster may end, the best place for it to begin.
#pragma once

#include "base/cpu.h"
#include "base/types.h"

// The parts of a cluster on one side of a pivot, by the place where they stop. The arrays can
// be read a vector past their ends.
typedef struct {
    double *weights;
    double *offsets; // of the means from the pivot, none negative
    double *costs;
} fc_interval_parts;

typedef struct {
    fc_interval_parts left; // their costs include those of all earlier clusters
    fc_interval_parts right;
    fc_index n_left, n_right;
    double *best_costs;    // by right part
    fc_index *best_begins; // likewise: the left part, and the lowest on a tie
} fc_interval_search;

typedef struct {
    // Solves the right parts in `ends` that are odd multiples of `stride`, counting from 1.
    // Those at even multiples must be solved, and they bracket the search.
    void (*solve)(const fc_interval_search *, fc_range ends, fc_index stride);
} fc_intervals_kernels;

FC_DECLARE_KERNELS(intervals)
