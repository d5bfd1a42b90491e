// Rounds a row to float32 about the local origin (see rounding.h). Both precisions start here.
#pragma once

#include "base/rows.h"
#include "kernels/rounding.h"
#include "kernels/simd.h"

typedef float quad __attribute__((vector_size(16)));

// 0, s, 2 s... for the FLOAT_LANES places of a shuffle.
#define FOUR_FROM(at, s) (at) * (s), (at + 1) * (s), (at + 2) * (s), (at + 3) * (s)
#if VECTOR_BYTES == 64
#define EACH_LANE(s) FOUR_FROM(0, s), FOUR_FROM(4, s), FOUR_FROM(8, s), FOUR_FROM(12, s)
#elif VECTOR_BYTES == 32
#define EACH_LANE(s) FOUR_FROM(0, s), FOUR_FROM(4, s)
#else
#define EACH_LANE(s) FOUR_FROM(0, s)
#endif

// Lane l of the result is the sum of lanes l, l + 4, l + 8...
FC_INLINE quad sum_of_quads(fvec v) {
    quad quads[FLOAT_LANES / 4];
    memcpy(quads, &v, sizeof v);
    UNROLL
    for (int q = 1; q < FLOAT_LANES / 4; q++)
        quads[0] += quads[q];
    return quads[0];
}

FC_INLINE float sum_of_lanes(fvec v) {
    const quad sums = sum_of_quads(v);
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

// A float64 or float32 row to be rounded.
typedef struct {
    const void *values;
    fc_dtype dtype;
    bool by_vector; // the row and the origin can be read in whole vectors, past their ends
} source_row;

FC_INLINE source_row source_row_of(const fc_copy_format *f, const fc_rows *x, fc_index i) {
    const bool has_room = (x->n - i - 1) * x->d >= FLOAT_LANES;
    const char *values = (const char *)x->values + i * x->d * (x->dtype == FC_FLOAT32 ? 4 : 8);
    const bool scale_fits =
        x->dtype == FC_FLOAT64 || (f->scale >= FLT_MIN && f->scale <= FLT_MAX);
    return (source_row){values, x->dtype, has_room && f->scaled_origin && scale_fits};
}

// Up to LANES values from column j on, less the origin.
FC_INLINE vec centred_values(const fc_copy_format *f, source_row row, fc_index j) {
    const fc_index count = row.by_vector ? LANES : f->d - j;
    const vec origin = load_some(f->origin + j, count, 0);
    if (row.dtype == FC_FLOAT64)
        return load_some((const double *)row.values + j, count, 0) - origin;
    vec values = {0};
    for (int lane = 0; lane < LANES && lane < count; lane++)
        values[lane] = ((const float *)row.values)[j + lane];
    return values - origin;
}

FC_INLINE fvec narrow_both(vec low, vec high) {
    return __builtin_shufflevector(__builtin_convertvector(low, narrow_vec),
                                   __builtin_convertvector(high, narrow_vec), EACH_LANE(1));
}

// FLOAT_LANES values of the copy from column j on. Lanes past the row's end hold anything.
FC_INLINE fvec copy_values(const fc_copy_format *f, source_row row, fc_index j) {
    if (row.dtype == FC_FLOAT32 && row.by_vector)
        return fload((const float *)row.values + j) * (float)f->scale -
               fload(f->scaled_origin + j);
    if (row.dtype == FC_FLOAT64 && j + FLOAT_LANES <= f->d)
        row.by_vector = true;
    const vec low = centred_values(f, row, j) * f->scale;
    const vec high = centred_values(f, row, j + LANES) * f->scale;
    return narrow_both(low, high);
}

// The same for the vector in which the row ends, with zeros past the end.
FC_INLINE fvec last_copy_values(const fc_copy_format *f, source_row row, fc_index j) {
    const fmask is_column = (fmask){EACH_LANE(1)} < (int32_t)(f->d - j);
    return (fvec)(is_column & (fmask)copy_values(f, row, j));
}

// Where the row's last vector begins.
FC_INLINE fc_index last_vector_at(fc_index d) { return (d - 1) & -(fc_index)FLOAT_LANES; }

// Memory to fetch into the cache while a row is rounded: `pace` bytes for each column.
typedef struct {
    const char *start; // or NULL
    fc_index pace;
} lookahead;

// Writes all but the last vector of the copy, which is left in `last`, and returns the squared
// norm.
FC_INLINE float round_to_floats(const fc_copy_format *f, source_row row, float *out, fvec *last,
                                lookahead ahead) {
    fvec squares = {0}, others = {0}; // they take turns, so that neither waits for its sum
    const fc_index end = last_vector_at(f->d);
    for (fc_index j = 0; j < end; j += FLOAT_LANES) {
        const fvec values = copy_values(f, row, j), sum = fmuladd(values, values, others);
        fstore(out + j, values);
        others = squares;
        squares = sum;
        if (ahead.start)
            __builtin_prefetch(ahead.start + j * ahead.pace);
    }
    *last = last_copy_values(f, row, end);
    return sum_of_lanes(squares + fmuladd(*last, *last, others));
}
