// Cophenetic distances: for two leaves, the height of the merge that first joins them.
#pragma once

#include "distance/source.h"
#include "kernels/cophenet.h"
#include "tree/tree.h"

// What a correlation needs. For the given distances y and the cophenetic ones z of each row,
// `moments` gains the sums of y, y * y and y * z.
typedef struct {
    const fc_source *distances; // stored
    fc_units given, cophenetic;
    double *moments;
} fc_comparison;

// Writes the condensed vector. `comparison` may be NULL.
void fc_cophenetic(fc_job *job, const fc_tree *tree, const fc_comparison *comparison,
                   double *out);
