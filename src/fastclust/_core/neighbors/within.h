// The pairs of rows within a radius, in two passes: one counts them, so that the caller can
// make room, and one writes them.
//
// A pair's first row is from outside if the index has such rows. Otherwise it is the lower one.
#pragma once

#include "neighbors/index.h"

// Row i's pairs will take the places from starts[i] up to starts[i + 1].
void fc_count_pairs_within(fc_neighbor_index *index, double radius, fc_index *starts);

// Writes each pair's distance and second row, in the order of their rows.
void fc_list_pairs_within(fc_neighbor_index *index, double radius, const fc_index *starts,
                          fc_best *pairs);
