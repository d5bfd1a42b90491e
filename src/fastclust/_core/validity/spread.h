#pragma once

#include "base/job.h"

// A centroid is kept as one of its cluster's rows plus an offset, which loses no digits far
// from the origin. Lengths are in a `unit` that keeps their squares in range.
typedef struct {
    const fc_index *anchors; // by cluster: a row
    const fc_index *sizes;   // by cluster
    double *offsets;         // k by d
    double *squares;         // by row: the squared distance from its centroid
} fc_spread;

// Returns the unit, a power of two, or NaN if a value is not finite. Rows of cluster -1 are
// skipped.
double fc_measure_spread(fc_job *job, const double *rows, fc_index n, fc_index d,
                         const fc_index *clusters, fc_index k, fc_spread out);
