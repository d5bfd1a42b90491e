// The float32 filter of the assignment kernel: scores |c|^2 / 2 - x.c of listed rows and
// groups.
#pragma once

#include "kernels/dots.h"
#include "kernels/frame.h"

enum { TALL = REGISTERS / 4 < FLOAT_LANES ? REGISTERS / 4 : FLOAT_LANES };

// Whether this many active rows touch most of the batch's cache lines.
FC_INLINE bool is_dense(const work *w, fc_index active) {
    const fc_index bytes = row_bytes(w);
    return 2 * active * (bytes + CACHE_LINE) > fc_length(w->b.rows) * bytes;
}

// A row's padding may overwrite the start of the next, so they go in rising order.
FC_INLINE void frame_rows(const work *w, fc_index count) {
    const fc_index stride = fc_filter_stride(w->x.d);
    const fc_index ahead = fc_clamp(256 / w->x.d, 1, FLOAT_LANES);
    const bool is_sparse = !is_dense(w, count);
    for (fc_index at = 0; at < count; at++) {
        if (is_sparse)
            prefetch_row(&w->x, w->b.rows.begin + w->s.active[at + ahead]);
        frame_row(w, w->s.active[at], w->s.rows + w->s.active[at] * stride, NULL);
    }
}

// The next batch's rows, which are fetched a share at a time while the multipliers are busy.
typedef struct {
    const char *next, *end;
    fc_index share;
} stream;

FC_INLINE stream next_rows(const work *w, int wide, fc_index active) {
    const fc_index bytes = row_bytes(w), first = w->b.rows.end;
    const fc_index count = is_dense(w, active) ? fc_min(w->b.capacity, w->x.n - first) : 0;
    fc_index pairs = 0;
    for (const uint64_t *word = wanted(w, 0); word < wanted(w, w->c.groups); word++)
        pairs += __builtin_popcountll(*word);
    const fc_index tiles = fc_chunks(pairs, TALL) * fc_chunks(w->x.d, FC_FILTER_TERMS) *
                           ((1 << w->c.shift) / (wide * FLOAT_LANES));
    const char *start = (const char *)w->x.values + first * bytes;
    return (stream){start, start + count * bytes, count * bytes / tiles};
}

FC_INLINE void fetch_share(stream *s) {
    const char *end = s->next + fc_min(s->share, s->end - s->next);
    for (; s->next < end; s->next += CACHE_LINE)
        __builtin_prefetch(s->next, 0, 2);
}

// Scores TALL listed rows against `wide` panels, and lowers each row's `least`.
FC_INLINE void score_tile(const work *w, int wide, fc_index slot, const int32_t *list,
                          float *scores, fvec least[TALL], stream *coming) {
    const fc_index d = w->x.d, stride = fc_filter_stride(d);
    fvec sums[TALL][2];
    UNROLL
    for (int r = 0; r < TALL; r++) {
        UNROLL
        for (int v = 0; v < wide; v++)
            sums[r][v] = fload(w->c.half_norms + slot + v * FLOAT_LANES);
    }
    for (fc_index j = 0; j < d; j += FC_FILTER_TERMS) {
        const float *rows[TALL], *panels[DOT_WIDE];
        fvec dots[TALL][DOT_WIDE];
        UNROLL
        for (int r = 0; r < TALL; r++)
            rows[r] = w->s.rows + list[r] * stride + j;
        UNROLL
        for (int v = 0; v < wide; v++)
            panels[v] = w->c.panels + (slot + v * FLOAT_LANES) * d + j * FLOAT_LANES;
        fetch_share(coming);
        dot_tile(TALL, wide, rows, panels, fc_min(d - j, FC_FILTER_TERMS), dots);
        UNROLL
        for (int r = 0; r < TALL; r++) {
            UNROLL
            for (int v = 0; v < wide; v++)
                sums[r][v] -= dots[r][v];
        }
    }
    UNROLL
    for (int r = 0; r < TALL; r++) {
        UNROLL
        for (int v = 0; v < wide; v++) {
            fstore(scores + ((fc_index)list[r] << w->c.shift) + v * FLOAT_LANES, sums[r][v]);
            least[r] = flesser(sums[r][v], least[r]);
        }
    }
}

FC_INLINE void score_group(const work *w, int wide, fc_index g, stream *coming) {
    const fc_index count = list_bits(wanted(w, g), w->b.capacity, w->s.list);
    const fc_index size = (fc_index)1 << w->c.shift, first = g * size;
    float *scores = w->s.scores + first * w->b.capacity;
    for (const int32_t *list = w->s.list; list < w->s.list + count; list += FLOAT_LANES) {
        fvec least[FLOAT_LANES];
        UNROLL
        for (int r = 0; r < FLOAT_LANES; r++)
            least[r] = fsplat(INFINITY);
        for (fc_index at = 0; at < size && first + at < w->c.k; at += wide * FLOAT_LANES)
            for (int r = 0; r < FLOAT_LANES && list + r < w->s.list + count; r += TALL)
                score_tile(w, wide, first + at, list + r, scores + at, least + r, coming);
        fvec by_row = least_of_each(least);
        UNROLL
        for (int r = FLOAT_LANES - 1; r >= 0; r--) // the last row's repeats may be unscored
            w->s.least[g * w->b.capacity + list[r]] = by_row[r];
    }
}
