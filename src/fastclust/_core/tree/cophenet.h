// Cophenetic distances: for two leaves, the height of the merge that first joins them.
#pragma once

#include "distance/source.h"
#include "kernels/cophenet.h"
#include "tree/tree.h"

// What the correlation between given distances y and cophenetic distances z needs.
typedef struct {
    const fc_source *y; // stored
    fc_standardizer for_y, for_z;
    double *moments; // FC_MOMENTS sums for each row, which start at 0
} fc_correlation;

// Writes the condensed vector. `correlation` may be NULL.
void fc_cophenetic(fc_job *job, const fc_tree *tree, const fc_correlation *correlation,
                   double *out);
