// The hierarchy of HDBSCAN: single linkage under the mutual reachability distance.
#pragma once

#include "neighbors/index.h"

// A row's core distance is that to its min_samples-th nearest row, counting itself. Two rows
// are at max(distance / alpha, core_a, core_b). Writes the core distances and a linkage matrix.
void fc_reachability_linkage(fc_neighbor_index *index, fc_index min_samples, double alpha,
                             double *core, double *Z);
