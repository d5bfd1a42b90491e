// The filter's scores for few centres in many columns, where a panel would be mostly empty:
// the lanes run along the rows, and are added up at the end.
#pragma once

#include "kernels/scores.h"

enum { WIDE_ALONG = FC_CENTRES_ALONG, TALL_ALONG = FLOAT_LANES / WIDE_ALONG };

_Static_assert(sizeof(few_floats) == WIDE_ALONG * sizeof(float), "one row's scores in a tile");

enum { FETCH_DISTANCE = 4096 }; // bytes

// A later tile's rows, which are fetched at an even pace while the multipliers are busy.
typedef struct {
    const char *rows[TALL_ALONG];
    fc_index at, step;
} coming_rows;

// Scores the listed rows, which are in the scratch, against the centres from `slot`.
FC_INLINE void score_long_tile(const work *w, const int32_t *list, fc_index slot,
                               coming_rows *coming) {
    const fc_index stride = fc_filter_stride(w->x.d);
    fvec dots[FLOAT_LANES];
    UNROLL
    for (int at = 0; at < FLOAT_LANES; at++)
        dots[at] = fsplat(0);
    for (fc_index j = 0; j < w->x.d; j += FLOAT_LANES) {
        UNROLL
        for (int r = 0; r < TALL_ALONG; r++) {
            const fvec row = fload(w->s.rows + r * stride + j);
            __builtin_prefetch(coming->rows[r] + coming->at);
            UNROLL
            for (int c = 0; c < WIDE_ALONG; c++) {
                fvec *dot = &dots[r * WIDE_ALONG + c];
                *dot = fmuladd(row, fload(w->c.panels + (slot + c) * stride + j), *dot);
            }
        }
        coming->at += coming->step;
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

// Past the end of the list, it guesses the first rows of the next batch.
FC_INLINE const char *active_row(const work *w, fc_index count, fc_index at) {
    const fc_index i = at < count ? w->s.active[at] : fc_length(w->b.rows) + at - count;
    return (const char *)w->x.values + fc_min(w->b.rows.begin + i, w->x.n - 1) * row_bytes(w);
}

// Frames and scores a few rows at a time, so that they never leave the nearest cache.
FC_INLINE void score_long_rows(const work *w, fc_index count) {
    const fc_index stride = fc_filter_stride(w->x.d), size = (fc_index)1 << w->c.shift;
    const fc_index bytes = row_bytes(w), fetched = fetched_per_column(w) * w->x.d;
    const fc_index steps = fc_chunks(w->c.k, WIDE_ALONG) * fc_chunks(w->x.d, FLOAT_LANES);
    const fc_index ahead = fc_max(FETCH_DISTANCE / bytes, TALL_ALONG);
    coming_rows coming = {.step = fc_chunks(bytes - fetched, steps)};
    for (const int32_t *list = w->s.active; list < w->s.active + count; list += TALL_ALONG) {
        for (int r = 0; r < TALL_ALONG; r++) {
            coming.rows[r] = active_row(w, count, list - w->s.active + ahead + r);
            frame_row(w, list[r], w->s.rows + r * stride, coming.rows[r]);
            fstore(w->s.scores + list[r] * size, fsplat(INFINITY)); // a group is 1 or 2 vectors
            fstore(w->s.scores + (list[r] + 1) * size - FLOAT_LANES, fsplat(INFINITY));
        }
        coming.at = fetched;
        for (fc_index slot = 0; slot < w->c.k; slot += WIDE_ALONG)
            score_long_tile(w, list, slot, &coming);
    }
    for (const int32_t *list = w->s.active; list < w->s.active + count; list += FLOAT_LANES) {
        fvec least[FLOAT_LANES];
        UNROLL
        for (int r = 0; r < FLOAT_LANES; r++) {
            const float *scores = w->s.scores + list[r] * size;
            least[r] = flesser(fload(scores), fload(scores + size - FLOAT_LANES));
        }
        const fvec by_row = least_of_each(least);
        UNROLL
        for (int r = 0; r < FLOAT_LANES; r++)
            w->s.least[list[r]] = by_row[r];
    }
}
