// Compares a square matrix with its transpose, a tile at a time.
#pragma once

#include "base/cpu.h"
#include "distance/source.h"

typedef struct {
    double largest, worst; // in size: an entry, and its difference from its mirror image
} fc_imbalance;

typedef struct {
    // Covers the rows of `band` from the diagonal on, and may stray a little beyond. The matrix
    // needs 8 rows or more. `worst` is NaN if any difference is not finite.
    fc_imbalance (*compare)(const fc_source *square, fc_range band);
} fc_mirror_kernels;

FC_DECLARE_KERNELS(mirror)
