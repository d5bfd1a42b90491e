// DBSCAN (Ester, Kriegel, Sander and Xu 1996), with scikit-learn's labels: clusters are
// numbered by their lowest core row, and a border row goes to the lowest cluster that reaches
// it.
#pragma once

#include "neighbors/index.h"

typedef struct {
    double eps;
    double min_samples;
    const double *weights; // by row, or NULL. Their sums must be exact, in any order
} fc_dbscan_options;

// Writes each row's cluster, or FC_NONE, and whether it is a core row.
void fc_dbscan(fc_neighbor_index *index, fc_dbscan_options options, fc_index *labels,
               bool *is_core);

// Row i reaches the rows at `neighbors[starts[i]]` up to `neighbors[starts[i + 1]]`.
typedef struct {
    fc_index n;
    const fc_index *starts, *neighbors;
} fc_neighborhoods;

// The same, where the neighbourhoods are given. They need not be symmetric.
void fc_expand_clusters(fc_job *job, fc_neighborhoods graph, const bool *is_core,
                        fc_index *labels);
