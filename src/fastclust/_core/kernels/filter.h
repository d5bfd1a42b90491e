// The inner loops of filtered brute force (neighbors/filter.h): lower bounds from low-precision
// copies, the lists that keep the least of them, and the float64 distance that decides.
#pragma once

#include "kernels/rounding.h"

enum {
    FC_FILTER_ROWS = 6,     // in a tile
    FC_FILTER_COLUMNS = 64, // likewise; every instruction set's registers divide it
};

// The terms of the cost (neighbors/index.h) and the limits, for a tile's rows or its columns.
// They are in the copies' units, and rounded so that no pair within its limit is lost.
typedef struct {
    const float *variance; // NaN takes a column out of every search
    const float *inverse_weight;
    const float *limit;       // a pair passes if it is within either of its two
    const float *core;        // NULL unless points have components,
    const int32_t *component; // and so is this
} fc_filter_terms;

typedef struct {
    fc_precision precision;
    fc_index d;
    int n_rows;
    const fc_copy *const *rows;
    const char *panels;
    fc_filter_terms row_terms, column_terms;
    float
        least_variance; // of the columns: 0 hides the radii, which only a reverse search heeds
} fc_filter_tile;

typedef struct {
    int32_t row, column;
    float numerator; // of a lower bound on the cost, before any core distance
} fc_passing_pair;

// A centroid as one member and an offset from it. The offset may be NULL.
typedef struct {
    const double *anchor, *offset;
} fc_centroid;

typedef struct {
    // Lists the pairs that pass, by their places in the tile, and returns how many there are.
    int (*pass)(const fc_filter_tile *tile, fc_passing_pair *candidates);

    // Into a list (candidate_list.h) whose length is a multiple of 8, aligned to 64 bytes.
    // Entries over `limit` may be lost.
    void (*insert)(double *list, int length, double entry, double limit);

    // It has the same bits on every instruction set, and in either order. `scales` may be NULL.
    double (*squared_distance)(fc_centroid x, fc_centroid y, const double *scales, fc_index d);
} fc_filter_kernels;

FC_DECLARE_KERNELS(filter)
