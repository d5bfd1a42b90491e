// The inner loops of filtered brute force (neighbors/filter.h): lower bounds from low-precision
// copies, the lists that keep the least of them, and the float64 distance that decides.
#pragma once

#include "kernels/rounding.h"

enum {
    FC_FILTER_ROWS = 6,     // in a tile
    FC_FILTER_COLUMNS = 64, // likewise; every instruction set's registers divide it
    FC_BUNDLE = 8,          // entries that go into a list together
};

// A row of a tile: its copy, its terms of the cost (neighbors/index.h), and its limit. They are
// in the copies' units, and rounded so that no pair within its limit is lost.
typedef struct {
    const fc_copy *copy;
    float *limit; // a pair passes if it is within either its row's or its column's
    float variance, inverse_weight, core;
    int32_t component;
} fc_filter_row;

// The same for the columns.
typedef struct {
    const char *panels;
    const float *limit;
    const float *variance; // NaN takes a column out of every search
    const float *inverse_weight, *core;
    const int32_t *component; // if NULL, neither components nor core costs count
} fc_filter_columns;

typedef struct {
    fc_precision precision;
    fc_index d;
    int n_rows;
    const fc_filter_row *const *rows;
    fc_filter_columns columns;

    // Of the columns: 0 hides the radii, which only a reverse search heeds.
    float least_variance;
} fc_filter_tile;

typedef struct {
    int32_t row, column;
    float numerator; // of a lower bound on the cost, before any core distance
} fc_passing_pair;

// A centroid as one member and an offset from it. The offset may be NULL.
typedef struct {
    const void *anchor;
    const double *offset;
    fc_dtype dtype; // of the anchor: float64, or float32
} fc_centroid;

typedef struct {
    // Lists the pairs that pass, by their places in the tile, and returns how many there are.
    int (*pass)(const fc_filter_tile *tile, fc_passing_pair *candidates);

    // Into a list (candidate_list.h) whose length is a multiple of 8, aligned to 64 bytes.
    // Entries over `limit` may be lost.
    void (*insert)(double *list, int length, double entry, double limit);
    void (*insert_bundle)(double *list, int length, const double entries[FC_BUNDLE],
                          double limit);

    // Writes x - y, times the scales unless they are NULL.
    void (*subtract)(fc_centroid x, fc_centroid y, const double *scales, fc_index d,
                     double *out);

    // The sum of that vector's squares. It has the same bits on every instruction set, and in
    // either order. `scales` may be NULL.
    double (*squared_distance)(const fc_centroid *x, const fc_centroid *y, const double *scales,
                               fc_index d);
} fc_filter_kernels;

FC_DECLARE_KERNELS(filter)
