// Sums over the rows of a sample: its moments, each cluster's exact total, and the inertia.
#pragma once

#include "kernels/sample.h"

// A total is held as `levels` doubles. Level j takes multiples of top 2^(-bits (j + 1)), and
// has room for those of every row, so no addition rounds. A cluster has `levels` runs of
// fc_total_width(d) columns, and those past d hold its weight times `top`.
typedef struct {
    double top; // a power of two that no value exceeds
    int bits, levels;
} fc_grid;

FC_INLINE fc_index fc_total_width(fc_index d) { return fc_round_up(d + 1, FC_STRANDS); }

typedef struct {
    double smallest, largest; // magnitudes, leaving out zeros and NaN
} fc_magnitudes;

typedef struct {
    // A point amid the rows that outliers do not move: the medians of a few rows' columns. It
    // is padded with zeros.
    void (*middle)(const fc_sample *x, double *out);

    // Adds each column's deviations from `origin` to `sums`, and their squares to `squares`.
    // All three are padded.
    void (*moments)(const fc_sample *x, fc_range rows, const double *origin, double *sums,
                    double *squares, fc_magnitudes *seen);

    void (*transfer)(const fc_sample *x, fc_grid grid, const fc_move *moves, fc_index count,
                     double *totals);

    // Rounds one cluster's mean once. False, with nothing written, if it has no weight.
    bool (*mean)(fc_grid grid, const double *total, fc_index d, double *out);

    // The weighted sum of squared distances from rows to their centres. `out` may be NULL.
    double (*inertia)(const fc_sample *x, fc_range rows, const double *centres,
                      const fc_index *labels, double *out);

    double (*gap)(const fc_sample *x, fc_index row, const double *centre);
} fc_totals_kernels;

FC_DECLARE_KERNELS(totals)
