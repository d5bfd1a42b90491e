// Between condensed vectors and square matrices.
#pragma once

#include "distance/source.h"

// Items of 1, 2, 4, 8, 16 or 32 bytes are moved as they are. The diagonal is all zero bits.
void fc_expand(fc_job *job, const void *condensed, fc_index n, size_t item, void *square);
void fc_condense(fc_job *job, const void *square, fc_index n, size_t item, void *condensed);

// The first pair at which a square source differs from its transpose by more than `tolerance`
// times its largest finite entry, or else the first diagonal entry that large.
// False if there is none.
bool fc_find_asymmetry(fc_job *job, const fc_source *square, double tolerance,
                       fc_index pair[2]);
