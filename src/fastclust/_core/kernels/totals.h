// Sums over rows: their moments, each cluster's exact total, and the inertia.
#pragma once

#include "kernels/row_list.h"

// A total is held as `levels` doubles. Level j takes multiples of top 2^(-bits (j + 1)), and
// has room for those of every row, so no addition rounds. A cluster has `levels` runs of
// fc_total_width(d) columns, and those past d hold its weight times `top`.
typedef struct {
    double top; // a power of two that no value exceeds
    int bits, levels;
} fc_grid;

FC_INLINE fc_index fc_total_width(fc_index d) { return fc_round_up(d + 1, FC_ACCUMULATORS); }

typedef struct {
    double smallest, largest; // magnitudes, leaving out zeros and NaN
} fc_magnitudes;

enum { FC_MEDIAN_ROWS = 15, FC_ROUGH_SUMS = 32 };

// The relative error of rough_distances(), unless they overflow or underflow.
FC_INLINE double fc_rough_error(fc_index d) {
    return 0x1p-24 * (double)(d / FC_ROUGH_SUMS + 12);
}

// Weights are by row and at most 1, or NULL if all are 1.
typedef struct {
    // Each column's median over up to FC_MEDIAN_ROWS rows, padded with zeros.
    void (*medians)(const fc_rows *x, double *out);

    // Adds each column's deviations from `origin` to `sums`, and their squares to `squares`.
    // All three are padded.
    void (*moments)(const fc_rows *x, fc_range rows, const double *origin, double *sums,
                    double *squares, fc_magnitudes *seen);

    // Takes each moved row out of one cluster's total, and adds it to another's.
    void (*transfer)(const fc_rows *x, const double *weights, fc_grid grid,
                     const fc_move *moves, fc_index count, double *totals);

    // Adds a sparse row to one cluster's total, or with minus its weight, takes it out.
    void (*add_sparse)(fc_sparse_row row, fc_index d, double weight, fc_grid grid,
                       double *total);

    // Rounds one cluster's mean once. False, with nothing written, if it has no weight.
    bool (*mean)(fc_grid grid, const double *total, fc_index d, double *out);

    // The weighted sum of squared distances from the first `count` rows to their centres, or
    // without labels, to the first centre. `out` takes each row's, unless it is NULL.
    double (*inertia)(const fc_rows *x, const double *weights, fc_index count,
                      const double *centres, const fc_index *labels, double *out);

    // Within d 2^-52 of fc_ordered_distance(), relatively, and the same on any instruction set.
    double (*squared_distance)(const double *x, const double *y, fc_index d);

    // The squared distances from float32 rows to a point, in float32 arithmetic.
    void (*rough_distances)(const fc_rows *x, const float *point, double *out);
} fc_totals_kernels;

FC_DECLARE_KERNELS(totals)
