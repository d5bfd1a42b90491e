// The float32 scores for few centres in many columns, where a panel would be mostly empty: the
// lanes run along the rows, and are added up at the end.
#pragma once

#include "kernels/float_scores.h"

enum { WIDE_ALONG = FC_CENTRES_ALONG, TALL_ALONG = FLOAT_LANES / WIDE_ALONG };

_Static_assert(sizeof(quad) == WIDE_ALONG * sizeof(float), "one row's scores in a tile");

enum { FETCH_DISTANCE = 4096 }; // bytes

// A later tile's rows, which are fetched at an even pace while the multipliers are busy.
typedef struct {
    const char *rows[TALL_ALONG];
    fc_index at, step;
} later_rows;

// Scores the listed rows, which are in the scratch, against the centres from `slot`.
FC_INLINE void score_long_tile(const fc_assignment *a, const int32_t *list, fc_index slot,
                               later_rows *later) {
    const fc_index stride = fc_filter_stride(a->x.d);
    const float *centres = (const float *)a->centres.float_panels + slot * stride;
    fvec dots[FLOAT_LANES];
    UNROLL
    for (int at = 0; at < FLOAT_LANES; at++)
        dots[at] = fsplat(0);
    for (fc_index j = 0; j < a->x.d; j += FLOAT_LANES) {
        UNROLL
        for (int r = 0; r < TALL_ALONG; r++) {
            const fvec row = fload(a->scratch.rows + r * stride + j);
            __builtin_prefetch(later->rows[r] + later->at);
            UNROLL
            for (int c = 0; c < WIDE_ALONG; c++) {
                fvec *dot = &dots[r * WIDE_ALONG + c];
                *dot = fmuladd(row, fload(centres + c * stride + j), *dot);
            }
        }
        later->at += later->step;
    }
    const fvec sums = fold_each(dots, fplus);
    quad by_row[TALL_ALONG], half_norms;
    memcpy(by_row, &sums, sizeof sums);
    memcpy(&half_norms, a->centres.half_norms + slot, sizeof half_norms);
    UNROLL
    for (int r = 0; r < TALL_ALONG; r++) {
        const quad scores = half_norms - by_row[r];
        memcpy(scores_of(a, 0, list[r]) + slot, &scores, sizeof scores);
    }
}

// Past the end of the list, it guesses the first rows of the next batch.
FC_INLINE const char *active_row(const fc_assignment *a, fc_index count, fc_index at) {
    const fc_index i = at < count ? a->scratch.active[at] : a->batch.count + at - count;
    return (const char *)a->x.values + fc_min(i, a->x.n - 1) * row_bytes(&a->x);
}

// Rounds and scores a few rows at a time, so that they never leave the nearest cache. The one
// group is one or two vectors.
FC_INLINE void score_long_rows(const fc_assignment *a, fc_index count) {
    const fc_index d = a->x.d, stride = fc_filter_stride(d), last = group_size(a) - FLOAT_LANES;
    const fc_index bytes = row_bytes(&a->x), ahead = fc_max(FETCH_DISTANCE / bytes, TALL_ALONG);
    const fc_index pace = a->x.dtype == FC_FLOAT32 ? 1 : 4; // while rounding; the rest, scoring
    const fc_index steps = fc_chunks(a->centres.k, WIDE_ALONG) * fc_chunks(d, FLOAT_LANES);
    later_rows later = {.step = fc_chunks(bytes - pace * d, steps)};
    for (fc_index at = 0; at < count; at += TALL_ALONG) {
        const int32_t *list = a->scratch.active + at;
        for (int r = 0; r < TALL_ALONG; r++) {
            later.rows[r] = active_row(a, count, at + ahead + r);
            copy_row(a, list[r], a->scratch.rows + r * stride,
                     (lookahead){later.rows[r], pace});
            fstore(scores_of(a, 0, list[r]), fsplat(INFINITY));
            fstore(scores_of(a, 0, list[r]) + last, fsplat(INFINITY));
        }
        later.at = pace * d;
        for (fc_index slot = 0; slot < a->centres.k; slot += WIDE_ALONG)
            score_long_tile(a, list, slot, &later);
    }
    for (fc_index at = 0; at < count; at += FLOAT_LANES) {
        const int32_t *list = a->scratch.active + at;
        fvec least[FLOAT_LANES];
        UNROLL
        for (int r = 0; r < FLOAT_LANES; r++) {
            const float *scores = scores_of(a, 0, list[r]);
            least[r] = flesser(fload(scores), fload(scores + last));
        }
        const fvec by_row = least_of_each(least);
        UNROLL
        for (int r = 0; r < FLOAT_LANES; r++)
            *least_of(a, 0, list[r]) = by_row[r];
    }
}
