// Candidate lists for a caller that decides the order of the merges, and so needs an answer
// from every search. A list that proves nothing is refilled at once, from its root's dense row.
#pragma once

#include "hierarchy/candidates/state.h"

typedef struct fc_refiller fc_refiller;

// Starts `c` as fc_start_candidates() does, and fills the first lists.
fc_refiller *fc_refiller_new(fc_candidates *c);

// Writes every root that is within FC_HEIGHT_ERROR of being the nearest to `root`, and returns
// how many there are, or 0 on failure.
fc_index fc_nearest_roots(fc_refiller *r, fc_index root, fc_best *nearest);

// Joins two roots, and returns their union.
fc_index fc_merge_roots(fc_refiller *r, fc_index a, fc_index b, double height);
