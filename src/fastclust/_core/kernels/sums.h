// Folds the rows of a sheet into an account: a table with one column for each of the sheet's.
// Each entry takes its terms in row order, so it has the same bits on every instruction set.
#pragma once

#include "base/cpu.h"
#include "base/types.h"
#include "kernels/tile_shape.h"

enum { FC_FARTHEST_MATE, FC_NEAREST_STRANGER, FC_FARTHEST, FC_EXTREMES }; // an account's lines

enum { FC_STRIP = 8 }; // few enough rows to stay in the first-level cache beside a sheet

typedef struct {
    // Adds row r to line groups[r]. Returns whether any distance is negative.
    bool (*add)(const double *sheet, fc_index rows, const fc_index *groups, bool skip_nan,
                double *account);

    // Updates the extremes, given the group of each row and of all FC_TILE columns. Skips NaN.
    void (*stretch)(const double *sheet, fc_index rows, const fc_index *row_groups,
                    const fc_index *column_groups, double *account);

    // Transposes FC_STRIP columns of a sheet into as many rows.
    void (*flip)(const double *sheet, double *out);
} fc_sums_kernels;

FC_DECLARE_KERNELS(sums)
