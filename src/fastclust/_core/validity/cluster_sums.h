// How far each row is from its own cluster and from the others, in one pass over the distances.
#pragma once

#include "distance/source.h"

// Some of a source's points, divided into groups.
typedef struct {
    fc_index n_rows, n_groups;
    const fc_index *rows;   // ascending
    const fc_index *groups; // by row
} fc_grouping;

// Partitions that can share a pass, because each of their clusters is a union of groups.
// No cluster is empty.
typedef struct {
    fc_grouping grouping;
    fc_index count;
    const fc_index *clusters; // by partition, then group
} fc_partitions;

// The first three are by partition, then row.
typedef struct {
    double *within;    // the sum of the distances to the row's own cluster
    double *between;   // and to all the others
    double *neighbour; // the least mean distance to another cluster
    double *extremes;  // NULL, or FC_EXTREMES lines (kernels/sums.h) by row, over groups
} fc_cluster_sums;

typedef struct {
    bool allow_negative; // or else one is an error, or counts as 0 if it is only rounding
    bool skip_nan;       // such a pair adds nothing, though `neighbour` still counts it
    fc_index max_sums;   // the most to hold in order to read each distance only once
} fc_cluster_sums_options;

// Both functions fail the job at a distance that is not finite.
void fc_sum_by_cluster(fc_job *job, const fc_source *source, fc_partitions partitions,
                       fc_cluster_sums_options options, fc_cluster_sums out);

// One part of that work, for callers that hold only some rows at a time: out[q * n_groups + g]
// is the sum of the distances from the point queries[q] to group g. Runs on the calling thread.
void fc_sum_by_group(fc_job *job, const fc_source *source, fc_grouping grouping,
                     const fc_index *queries, fc_index n_queries, double *out);
