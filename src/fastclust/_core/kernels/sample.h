// The weighted rows that k-means clusters, in the precision in which they came.
#pragma once

#include "base/cpu.h"
#include "base/types.h"

// Arrays that kernels read by the vector are padded to a multiple of this many doubles. Sums
// along a row run in this many strands, so that every instruction set adds in the same order.
enum { FC_STRANDS = 8 };

typedef struct {
    const void *values;
    fc_index n, d;
    bool is_float32;
    const double *weights; // at most 1; NULL if all are 1
} fc_sample;

// Rows from `first` on: all in turn, or those at rising `offsets`, the last of which must be
// repeated FC_LIST_PADDING more times.
typedef struct {
    fc_index first, count;
    const uint16_t *offsets;
} fc_row_list;

enum { FC_LIST_PADDING = 5 * FC_STRANDS };

FC_INLINE fc_row_list fc_row_list_of(fc_range rows) {
    return (fc_row_list){rows.begin, fc_length(rows), NULL};
}

// Points with as many columns as the sample, one after another.
typedef struct {
    const double *values;
    fc_index count;
} fc_targets;

// A row leaves one cluster, or FC_NONE, for another.
typedef struct {
    fc_index row;
    int32_t from, to;
} fc_move;

FC_INLINE double fc_feature(const fc_sample *x, fc_index row, fc_index column) {
    fc_index at = row * x->d + column;
    return x->is_float32 ? ((const float *)x->values)[at] : ((const double *)x->values)[at];
}

FC_INLINE void fc_copy_row(const fc_sample *x, fc_index row, double *out) {
    for (fc_index j = 0; j < x->d; j++)
        out[j] = fc_feature(x, row, j);
}

FC_INLINE double fc_weight(const fc_sample *x, fc_index row) {
    return x->weights ? x->weights[row] : 1;
}

FC_INLINE fc_sample fc_sample_of(const double *values, fc_index n, fc_index d) {
    return (fc_sample){.values = values, .n = n, .d = d};
}

// The squared distance that defines the nearest centre: float64, summed in column order.
FC_INLINE double fc_defining_gap(const fc_sample *x, fc_index row, const double *centre) {
    double sum = 0;
    for (fc_index j = 0; j < x->d; j++) {
        double gap = fc_feature(x, row, j) - centre[j];
        sum += gap * gap;
    }
    return sum;
}
