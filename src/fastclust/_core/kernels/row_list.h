// What the k-means kernels work on. Their `fc_rows` are a block of dense float32 or float64
// rows with no list (kmeans/dataset.h makes one of any rows). They may read ahead in all n of
// them.
#pragma once

#include "base/cpu.h"
#include "base/rows.h"

// Long sums are split among this many accumulators, so that every instruction set adds in the
// same order. Arrays that kernels read by the vector are padded to a multiple of it.
enum { FC_ACCUMULATORS = 8 };

// The first `count` rows of a block, or those `listed`, in rising order. A list repeats its
// last row FC_LIST_PADDING more times.
typedef struct {
    fc_index count;
    const int32_t *listed;
} fc_row_list;

enum { FC_LIST_PADDING = 5 * FC_ACCUMULATORS };

FC_INLINE fc_index fc_listed_row(fc_row_list rows, fc_index at) {
    return rows.listed ? rows.listed[at] : at;
}

// Points with as many columns as the rows, one after another.
typedef struct {
    const double *values;
    fc_index count;
} fc_targets;

// A row leaves one cluster, or FC_NONE, for another.
typedef struct {
    fc_index row;
    int32_t from, to;
} fc_move;

FC_INLINE double fc_value_at(const fc_rows *x, fc_index row, fc_index column) {
    return fc_real_at(x->values, x->dtype, row * x->d + column);
}

// The squared distance that defines the nearest centre: float64, summed in column order.
FC_INLINE double fc_ordered_distance(const fc_rows *x, fc_index row, const double *point) {
    double sum = 0;
    for (fc_index j = 0; j < x->d; j++) {
        const double difference = fc_value_at(x, row, j) - point[j];
        sum += difference * difference;
    }
    return sum;
}
