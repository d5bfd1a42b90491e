// Sums and extremes of a tile's distances, by the group that each of its rows belongs to.
//
// They go into a table that has one column for each of the tile's FC_TILE. Each entry takes its
// terms in row order, so it has the same bits on every instruction set.
#pragma once

#include "base/cpu.h"
#include "base/types.h"
#include "kernels/tile_shape.h"

// The lines of a table of extremes: within a column's own group, outside it, and over all rows.
enum { FC_MAX_WITHIN, FC_MIN_BETWEEN, FC_MAX_OVERALL, FC_EXTREMES };

// Columns to transpose at a time: few enough to stay in the first-level cache beside a tile.
enum { FC_TRANSPOSED = 8 };

typedef struct {
    bool skip_nan;       // a NaN adds nothing
    bool allow_negative; // or else a negative distance counts as 0
} fc_sum_rules;

typedef struct {
    // Adds row r of the tile to line groups[r]. Returns whether any distance is negative.
    bool (*add)(const double *tile, fc_index rows, const fc_index *groups, fc_sum_rules rules,
                double *sums);

    // Needs the group of each row, and of all FC_TILE columns. Skips NaN, and counts a
    // negative distance as 0.
    void (*update_extremes)(const double *tile, fc_index rows, const fc_index *row_groups,
                            const fc_index *column_groups, double *extremes);

    // Turns the first FC_TRANSPOSED columns of a tile into the first rows of another.
    void (*transpose_columns)(const double *tile, double *out);
} fc_sums_kernels;

FC_DECLARE_KERNELS(sums)
