// Compares a square matrix with its transpose, a tile at a time.
#pragma once

#include "base/cpu.h"
#include "base/rows.h"

typedef struct {
    double largest_entry, largest_mismatch; // in absolute value
} fc_asymmetry;

typedef struct {
    // Covers some rows from the diagonal on, and may stray a little beyond. The matrix is
    // float64 or float32, with 8 rows or more. The mismatch is NaN if any is not finite.
    fc_asymmetry (*compare)(const fc_rows *square, fc_range rows);
} fc_mirror_kernels;

FC_DECLARE_KERNELS(mirror)
