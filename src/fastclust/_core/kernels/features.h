// Reads the rows of a sample by the vector.
#pragma once

#include "kernels/sample.h"
#include "kernels/simd.h"

enum { STRAND_VECTORS = FC_STRANDS / LANES, CACHE_LINE = 64, FEW_COLUMNS = 4 };

// These compile a loop anew for each precision, and for each number of columns up to a few.
typedef void row_loop(const fc_sample *x, const void *arguments);

FC_INLINE void for_precision(row_loop *loop, const fc_sample *x, fc_index d,
                             const void *arguments) {
    if (x->is_float32)
        loop(&(fc_sample){x->values, x->n, d, true, x->weights}, arguments);
    else
        loop(&(fc_sample){x->values, x->n, d, false, x->weights}, arguments);
}

FC_INLINE void for_shape(row_loop *loop, const fc_sample *x, const void *arguments) {
    if (x->d > FEW_COLUMNS)
        for_precision(loop, x, x->d, arguments);
    else if (x->d == 4)
        for_precision(loop, x, 4, arguments);
    else if (x->d == 3)
        for_precision(loop, x, 3, arguments);
    else if (x->d == 2)
        for_precision(loop, x, 2, arguments);
    else
        for_precision(loop, x, 1, arguments);
}

// The LANES values from place `at` of the whole array.
FC_INLINE vec load_values(const fc_sample *x, fc_index at) {
    if (!x->is_float32)
        return load((const double *)x->values + at);
    vec v;
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        v[lane] = ((const float *)x->values)[at + lane];
    return v;
}

// A row's values from `column` on, and `filler` past its end.
FC_INLINE vec load_features(const fc_sample *x, fc_index row, fc_index column, double filler) {
    fc_index at = row * x->d + column, count = x->d - column;
    if (count >= LANES)
        return load_values(x, at);
    if (__builtin_expect(at + LANES <= x->n * x->d, 1))
        return choose(lane_numbers() < count, load_values(x, at), splat(filler));
    double last[LANES];
    for (int lane = 0; lane < LANES; lane++)
        last[lane] = lane < count ? fc_feature(x, row, column + lane) : filler;
    return load(last);
}

FC_INLINE void prefetch_value(const fc_sample *x, fc_index at) {
    __builtin_prefetch((const char *)x->values + at * (x->is_float32 ? 4 : 8));
}

FC_INLINE void prefetch_row(const fc_sample *x, fc_index row) {
    for (fc_index j = 0; j < x->d; j += CACHE_LINE / (x->is_float32 ? 4 : 8))
        prefetch_value(x, row * x->d + j);
}

FC_INLINE double add_strands(const vec strands[STRAND_VECTORS]) {
    double s[FC_STRANDS];
    memcpy(s, strands, sizeof s);
    return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
}

// fc_defining_gap() in another order of addition, and so within d 2^-52 of it, relatively.
FC_INLINE double squared_gap(const fc_sample *x, fc_index row, const double *centre) {
    if (x->d < FC_STRANDS)
        return fc_defining_gap(x, row, centre);
    vec sums[STRAND_VECTORS] = {0};
    fc_index j = 0;
    for (; j + FC_STRANDS <= x->d; j += FC_STRANDS) {
        UNROLL
        for (int v = 0; v < STRAND_VECTORS; v++) {
            vec gap = load_values(x, row * x->d + j + v * LANES) - load(centre + j + v * LANES);
            sums[v] += gap * gap;
        }
    }
    double sum = add_strands(sums);
    for (; j < x->d; j++) {
        double gap = fc_feature(x, row, j) - centre[j];
        sum += gap * gap;
    }
    return sum;
}
