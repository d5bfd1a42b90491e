#pragma once

#include "base/job.h"

// A centroid is kept as one of its cluster's rows plus an offset, which loses no digits far
// from the origin. Each cluster's lengths are in a unit that keeps their squares in range.
typedef struct {
    const fc_index *anchors; // by cluster: a row
    const fc_index *sizes;   // by cluster
    double *units;           // by cluster: a power of two
    double *offsets;         // k by d
    double *squares;         // by row: the squared distance from its centroid
} fc_spread;

// Rows of cluster -1 are skipped. A value that is not finite spoils its cluster's offset.
void fc_measure_spread(fc_job *job, const double *rows, fc_index n, fc_index d,
                       const fc_index *clusters, fc_index k, fc_spread out);
