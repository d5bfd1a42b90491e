// Reads a block of float32 or float64 rows by the vector, as float64.
#pragma once

#include "kernels/row_list.h"
#include "kernels/simd.h"

enum { ACCUMULATOR_VECTORS = FC_ACCUMULATORS / LANES, CACHE_LINE = 64, FEW_COLUMNS = 4 };

// These two compile a loop anew for each dtype, and for each number of columns up to a few.
typedef void row_loop(const fc_rows *x, const void *arguments);

FC_INLINE void for_dtype(row_loop *loop, const fc_rows *x, fc_index d, const void *arguments) {
    if (x->dtype == FC_FLOAT32)
        loop(&(fc_rows){.values = x->values, .dtype = FC_FLOAT32, .n = x->n, .d = d},
             arguments);
    else
        loop(&(fc_rows){.values = x->values, .dtype = FC_FLOAT64, .n = x->n, .d = d},
             arguments);
}

FC_INLINE void for_shape(row_loop *loop, const fc_rows *x, const void *arguments) {
    if (x->d > FEW_COLUMNS)
        for_dtype(loop, x, x->d, arguments);
    else if (x->d == 4)
        for_dtype(loop, x, 4, arguments);
    else if (x->d == 3)
        for_dtype(loop, x, 3, arguments);
    else if (x->d == 2)
        for_dtype(loop, x, 2, arguments);
    else
        for_dtype(loop, x, 1, arguments);
}

FC_INLINE fc_index value_bytes(const fc_rows *x) { return x->dtype == FC_FLOAT32 ? 4 : 8; }
FC_INLINE fc_index row_bytes(const fc_rows *x) { return x->d * value_bytes(x); }

// The LANES values from place `at` of the whole block.
FC_INLINE vec load_values(const fc_rows *x, fc_index at) {
    if (x->dtype != FC_FLOAT32)
        return load((const double *)x->values + at);
    vec v;
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        v[lane] = ((const float *)x->values)[at + lane];
    return v;
}

// A row's values from `column` on, and `filler` past its end.
FC_INLINE vec load_columns(const fc_rows *x, fc_index row, fc_index column, double filler) {
    const fc_index at = row * x->d + column, count = x->d - column;
    if (count >= LANES)
        return load_values(x, at);
    if (__builtin_expect(at + LANES <= x->n * x->d, 1))
        return choose(lane_numbers() < count, load_values(x, at), splat(filler));
    double last[LANES];
    for (int lane = 0; lane < LANES; lane++)
        last[lane] = lane < count ? fc_value_at(x, row, column + lane) : filler;
    return load(last);
}

FC_INLINE void prefetch_value(const fc_rows *x, fc_index at) {
    __builtin_prefetch((const char *)x->values + at * value_bytes(x));
}

FC_INLINE void prefetch_row(const fc_rows *x, fc_index row) {
    for (fc_index j = 0; j < x->d; j += CACHE_LINE / value_bytes(x))
        prefetch_value(x, row * x->d + j);
}

FC_INLINE double add_accumulators(const vec sums[ACCUMULATOR_VECTORS]) {
    double s[FC_ACCUMULATORS];
    memcpy(s, sums, sizeof s);
    return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
}

// fc_ordered_distance() in a faster order of addition, and so within d 2^-52 of it, relatively.
FC_INLINE double squared_distance(const fc_rows *x, fc_index row, const double *point) {
    if (x->d < FC_ACCUMULATORS)
        return fc_ordered_distance(x, row, point);
    vec sums[ACCUMULATOR_VECTORS] = {0};
    fc_index j = 0;
    for (; j + FC_ACCUMULATORS <= x->d; j += FC_ACCUMULATORS) {
        UNROLL
        for (int v = 0; v < ACCUMULATOR_VECTORS; v++) {
            const fc_index column = j + v * LANES;
            const vec step = load_values(x, row * x->d + column) - load(point + column);
            sums[v] += step * step;
        }
    }
    double sum = add_accumulators(sums);
    for (; j < x->d; j++) {
        const double step = fc_value_at(x, row, j) - point[j];
        sum += step * step;
    }
    return sum;
}
