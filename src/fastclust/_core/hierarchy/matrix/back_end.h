// The engines that keep the distances between clusters in a matrix, in O(n^2) time and memory.
#pragma once

#include "hierarchy/engine.h"

// Every method but single, on any source. It gives SciPy's merges in SciPy's bits.
fc_engine fc_link_by_matrix;

// Reducible methods without weights, on stored float64 distances. It gives up at any near-tie.
fc_engine fc_link_by_rounds;

// About how many unions will be active at once, judging by a sample of a computed source. Each
// keeps a row, and a search reads from all of those.
fc_index fc_matrix_peak_unions(fc_job *job, const fc_source *source, fc_method method);

// Whether fc_link_by_matrix() begins by storing a computed source's distances.
bool fc_matrix_stores(fc_job *job, const fc_source *source, fc_method method);
