// The filter's scores for few centres in many columns, where a panel would be mostly empty:
// the lanes run along the rows, and are added up at the end.
#pragma once

#include "kernels/scores.h"

enum { WIDE_ALONG = FC_CENTRES_ALONG, TALL_ALONG = FLOAT_LANES / WIDE_ALONG };

typedef float few_floats __attribute__((vector_size(WIDE_ALONG * sizeof(float))));

// Scores the listed rows, which are in the scratch, against the centres from `slot`. Meanwhile
// it fetches the next rows, from their `coming` byte on.
FC_INLINE void score_long_tile(const work *w, const int32_t *list, fc_index slot,
                               fc_index *coming) {
    const fc_index stride = fc_filter_stride(w->x.d), bytes = row_bytes(w);
    const char *batch = (const char *)w->x.values + w->b.rows.begin * bytes;
    fvec dots[FLOAT_LANES];
    UNROLL
    for (int at = 0; at < FLOAT_LANES; at++)
        dots[at] = fsplat(0);
    for (fc_index j = 0; j < w->x.d; j += FLOAT_LANES) {
        UNROLL
        for (int r = 0; r < TALL_ALONG; r++) {
            const fvec row = fload(w->s.rows + r * stride + j);
            __builtin_prefetch(batch + list[TALL_ALONG + r] * bytes + *coming, 0, 2);
            UNROLL
            for (int c = 0; c < WIDE_ALONG; c++) {
                fvec *dot = &dots[r * WIDE_ALONG + c];
                *dot = fmuladd(row, fload(w->c.panels + (slot + c) * stride + j), *dot);
            }
        }
        *coming = fc_min(*coming + VECTOR_BYTES, bytes);
    }
    const fvec sums = fold_each(dots, fplus);
    few_floats by_row[TALL_ALONG], half_norms;
    memcpy(by_row, &sums, sizeof sums);
    memcpy(&half_norms, w->c.half_norms + slot, sizeof half_norms);
    UNROLL
    for (int r = 0; r < TALL_ALONG; r++) {
        const few_floats scores = half_norms - by_row[r];
        memcpy(w->s.scores + ((fc_index)list[r] << w->c.shift) + slot, &scores, sizeof scores);
    }
}

// Narrows and scores a few rows at a time, so that they never leave the nearest cache.
FC_INLINE void score_long_rows(const work *w, fc_index count, bool with_care) {
    const fc_index stride = fc_filter_stride(w->x.d), size = (fc_index)1 << w->c.shift;
    const fc_index last = fc_round_up(w->x.d, FLOAT_LANES) - FLOAT_LANES;
    for (const int32_t *list = w->s.active; list < w->s.active + count; list += TALL_ALONG) {
        for (int r = 0; r < TALL_ALONG; r++) {
            fstore(w->s.rows + r * stride + last, fsplat(0)); // the padding must be finite
            narrow_row(w, list[r], with_care, w->s.rows + r * stride);
            for (fc_index slot = 0; slot < size; slot += FLOAT_LANES)
                fstore(w->s.scores + list[r] * size + slot, fsplat(INFINITY));
        }
        fc_index coming = 0;
        for (fc_index slot = 0; slot < w->c.k; slot += WIDE_ALONG)
            score_long_tile(w, list, slot, &coming);
    }
    for (const int32_t *list = w->s.active; list < w->s.active + count; list += FLOAT_LANES) {
        fvec least[FLOAT_LANES];
        UNROLL
        for (int r = 0; r < FLOAT_LANES; r++) { // the group has one or two vectors
            const float *scores = w->s.scores + list[r] * size;
            least[r] = flesser(fload(scores), fload(scores + size - FLOAT_LANES));
        }
        const fvec by_row = least_of_each(least);
        UNROLL
        for (int r = 0; r < FLOAT_LANES; r++)
            w->s.least[list[r]] = by_row[r];
    }
}
