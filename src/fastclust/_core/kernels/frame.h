// Brings rows into the filter's frame: less its origin, times its scale, in float32.
#pragma once

#include "kernels/batch.h"
#include "kernels/features.h"

FC_INLINE narrow_vec framed_half(const work *w, vec values, fc_index column) {
    return __builtin_convertvector((values - load(w->c.origin + column)) * w->c.scale,
                                   narrow_vec);
}

FC_INLINE fvec joined(narrow_vec low, narrow_vec high) {
#if VECTOR_BYTES == 64
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14,
                                   15);
#elif VECTOR_BYTES == 32
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
#else
    return __builtin_shufflevector(low, high, 0, 1, 2, 3);
#endif
}

// Unless `with_care`, this may run on into the next row, and needs a scale that is a float32.
FC_INLINE fvec framed(const work *w, fc_index row, fc_index column, bool with_care) {
    const fc_sample *x = &w->x;
    const fc_index at = row * x->d + column;
    if (x->is_float32 && !with_care)
        return fload((const float *)x->values + at) * (float)w->c.scale -
               fload(w->c.scaled_origin + column);
    narrow_vec halves[2] = {{0}};
    UNROLL
    for (int h = 0; h < 2; h++) {
        const fc_index j = column + h * LANES;
        if (h == 0 || j < x->d)
            halves[h] = framed_half(
                w, with_care ? load_features(x, row, j, 0) : load_values(x, at + h * LANES), j);
    }
    return joined(halves[0], halves[1]);
}

FC_INLINE float sum_of_lanes(fvec v) {
    few_floats runs[FLOAT_LANES / 4];
    memcpy(runs, &v, sizeof v);
    UNROLL
    for (int r = 1; r < FLOAT_LANES / 4; r++)
        runs[0] += runs[r];
    return (runs[0][0] + runs[0][2]) + (runs[0][1] + runs[0][3]);
}

// The bytes that are fetched from the start of a coming row for each column that is framed.
FC_INLINE fc_index fetched_per_column(const work *w) { return w->x.is_float32 ? 1 : 4; }

FC_INLINE void frame_columns(const work *w, fc_index i, bool with_care, float *to,
                             const char *coming) {
    const fc_index row = w->b.rows.begin + i;
    fvec squares = {0}, others = {0}; // which take turns, so that neither waits
    fc_index j = 0;
    for (; j + FLOAT_LANES < w->x.d; j += FLOAT_LANES) {
        const fvec v = framed(w, row, j, with_care), sum = fmuladd(v, v, others);
        fstore(to + j, v);
        others = squares, squares = sum;
        if (coming)
            __builtin_prefetch(coming + j * fetched_per_column(w));
    }
    static const float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const fmask is_column = fload(numbers) < (float)((w->x.d - 1) % FLOAT_LANES + 1);
    const fvec last = (fvec)(is_column & (fmask)framed(w, row, j, with_care));
    fstore(to + j, last);
    if (w->b.is_new)
        w->b.norms[i] = sum_of_lanes(squares + fmuladd(last, last, others));
}

// Writes the batch's row i, padded with zeros to whole vectors, and in a new batch, its norm.
FC_INLINE void frame_row(const work *w, fc_index i, float *to, const char *coming) {
    const bool is_float = w->c.scale <= FLT_MAX && w->c.scale >= FLT_MIN;
    const bool is_last = (w->x.n - w->b.rows.begin - i - 1) * w->x.d < FLOAT_LANES;
    if (__builtin_expect(is_last || (w->x.is_float32 && !is_float), 0))
        frame_columns(w, i, true, to, NULL);
    else
        frame_columns(w, i, false, to, coming);
}
