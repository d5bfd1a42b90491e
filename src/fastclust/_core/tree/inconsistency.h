#pragma once

#include "tree/tree.h"

// SciPy's inconsistency matrix: the mean, standard deviation and count of the heights within
// `depth` levels of each merge, and its own height's standard score among them. For a merge at
// an infinite height, all but the count are infinite.
void fc_inconsistency(fc_job *job, const fc_tree *tree, fc_index depth, double *R);
