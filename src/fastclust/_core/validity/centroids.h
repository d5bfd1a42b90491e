#pragma once

#include "base/job.h"
#include "base/rows.h"

// A centroid is kept as one of its cluster's rows, the origin, plus an offset. That loses no
// digits on data far from 0. Each cluster's lengths are in a unit that keeps squares in range.
typedef struct {
    fc_index k;
    const fc_index *clusters; // by row; -1 for a row to skip
    const fc_index *origins;  // by cluster
    const fc_index *sizes;    // by cluster
} fc_clustered_rows;

typedef struct {
    double *units;   // by cluster: a power of two
    double *offsets; // k by d
    double *squares; // by row: the squared distance from its centroid
} fc_labelled_centroids;

// The rows are dense float64. A value that is not finite spoils its cluster's offset.
void fc_find_centroids(fc_job *job, const fc_rows *rows, fc_clustered_rows partition,
                       fc_labelled_centroids out);
