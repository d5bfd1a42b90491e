// The float32 filter of the assignment kernel: scores |c|^2 / 2 - x.c of the active rows
// against the groups that they must search. Rows are rounded anew for each step.
#pragma once

#include "kernels/batch.h"
#include "kernels/float_copy.h"
#include "kernels/lower_bound.h"

enum { TALL = REGISTERS / 4 < FLOAT_LANES ? REGISTERS / 4 : FLOAT_LANES };

// Writes the copy of row i, padded with zeros to whole vectors, and its norm.
FC_INLINE void copy_row(const fc_assignment *a, fc_index i, float *out, lookahead ahead) {
    const fc_copy_format *format = &a->centres.format;
    const source_row row = source_row_of(format, &a->x, i);
    fvec last;
    if (__builtin_expect(row.by_vector, 1))
        a->scratch.norms[i] = round_to_floats(
            format, (source_row){row.values, row.dtype, .by_vector = true}, out, &last, ahead);
    else
        a->scratch.norms[i] = round_to_floats(format, row, out, &last, (lookahead){0});
    fstore(out + last_vector_at(format->d), last);
}

// Whether this many active rows touch most of the batch's cache lines.
FC_INLINE bool is_dense(const fc_assignment *a, fc_index active) {
    const fc_index bytes = row_bytes(&a->x);
    return 2 * active * (bytes + CACHE_LINE) > a->batch.count * bytes;
}

// Rows that fit one vector, and can be read as one. Their norms are added up together. With
// `is_half`, they are float64, and fill no more than half of the float32 vector.
FC_INLINE void copy_short_rows(const fc_assignment *a, fc_index count, bool is_half) {
    const fc_index d = a->x.d, stride = fc_filter_stride(d), bytes = row_bytes(&a->x);
    const fc_copy_format *format = &a->centres.format;
    const fmask is_column = (fmask){EACH_LANE(1)} < (int32_t)d;
    const vec origin = load(format->origin);
    const char *values = a->x.values;
    const bool is_scattered = !is_dense(a, count);
    for (fc_index at = 0; at < count; at += FLOAT_LANES) {
        const int32_t *list = a->scratch.active + at;
        for (fc_index r = FLOAT_LANES; is_scattered && r < fc_min(2 * FLOAT_LANES, count - at);
             r++)
            prefetch_row(&a->x, list[r]);
        fvec squares[FLOAT_LANES];
        UNROLL
        for (int r = 0; r < FLOAT_LANES; r++) {
            const source_row row = {values + list[r] * bytes, a->x.dtype, .by_vector = true};
            fvec copy;
            if (is_half) {
                const narrow_vec half = __builtin_convertvector(
                    (load(row.values) - origin) * format->scale, narrow_vec);
                copy = __builtin_shufflevector(half, half, EACH_LANE(1));
            } else {
                copy = copy_values(format, row, 0);
            }
            copy = (fvec)(is_column & (fmask)copy);
            fstore(a->scratch.rows + list[r] * stride, copy);
            squares[r] = copy * copy;
        }
        const fvec norms = fold_each(squares, fplus);
        UNROLL
        for (int r = 0; r < FLOAT_LANES; r++)
            a->scratch.norms[list[r]] = norms[r];
    }
}

// A row's padding may overwrite the start of the next, so they go in rising order.
FC_INLINE void copy_active_rows(const fc_assignment *a, fc_index count) {
    const fc_index stride = fc_filter_stride(a->x.d);
    const fc_index ahead = fc_clamp(256 / a->x.d, 1, FLOAT_LANES);
    const bool is_scattered = !is_dense(a, count);
    const int32_t *active = a->scratch.active;
    const bool by_vector =
        source_row_of(&a->centres.format, &a->x, active[count - 1]).by_vector;
    if (by_vector && a->x.dtype == FC_FLOAT64 && a->x.d <= LANES) {
        copy_short_rows(a, count, true);
        return;
    }
    if (by_vector && a->x.d <= FLOAT_LANES) {
        copy_short_rows(a, count, false);
        return;
    }
    for (fc_index at = 0; at < count; at++) {
        if (is_scattered)
            prefetch_row(&a->x, active[at + ahead]);
        copy_row(a, active[at], a->scratch.rows + active[at] * stride, (lookahead){0});
    }
}

// The next batch's rows, which are fetched a share at a time while the multipliers are busy.
typedef struct {
    const char *next, *end;
    fc_index share;
} prefetch_stream;

FC_INLINE prefetch_stream next_batch(const fc_assignment *a, fc_index active, fc_index shares) {
    const fc_index bytes = row_bytes(&a->x);
    const fc_index first = a->batch.count;
    const fc_index count = is_dense(a, active) ? fc_min(a->batch.capacity, a->x.n - first) : 0;
    const char *start = (const char *)a->x.values + first * bytes;
    return (prefetch_stream){start, start + count * bytes, count * bytes / fc_max(shares, 1)};
}

FC_INLINE void fetch_share(prefetch_stream *stream) {
    const char *end = stream->next + fc_min(stream->share, stream->end - stream->next);
    for (; stream->next < end; stream->next += CACHE_LINE)
        __builtin_prefetch(stream->next, 0, 2);
}

// Scores TALL listed rows against `wide` panels from `slot` on, and lowers each row's `least`.
// `scores` is where those of row 0 would go.
FC_INLINE void score_tile(const fc_assignment *a, int wide, fc_index slot, const int32_t *list,
                          float *scores, fvec least[TALL], prefetch_stream *stream) {
    const fc_index d = a->x.d, stride = fc_filter_stride(d);
    const fc_index slot_bytes = fc_copy_size(FC_FLOAT_COPY, d);
    fvec sums[TALL][2];
    UNROLL
    for (int r = 0; r < TALL; r++) {
        UNROLL
        for (int v = 0; v < wide; v++)
            sums[r][v] = fload(a->centres.half_norms + slot + v * FLOAT_LANES);
    }
    for (fc_index j = 0; j < d; j += FC_FILTER_TERMS) {
        const float *rows[TALL], *panels[DOT_WIDE];
        fvec dots[TALL][DOT_WIDE];
        UNROLL
        for (int r = 0; r < TALL; r++)
            rows[r] = a->scratch.rows + list[r] * stride + j;
        UNROLL
        for (int v = 0; v < wide; v++) {
            const char *panel = a->centres.float_panels + (slot + v * FLOAT_LANES) * slot_bytes;
            panels[v] = (const float *)panel_values(panel) + j * FLOAT_LANES;
        }
        fetch_share(stream);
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
            fstore(scores + list[r] * group_size(a) + v * FLOAT_LANES, sums[r][v]);
            least[r] = flesser(sums[r][v], least[r]);
        }
    }
}

FC_INLINE void score_group(const fc_assignment *a, int wide, fc_index g,
                           prefetch_stream *stream) {
    const int32_t *end =
        a->scratch.list + list_bits(wanted(a, g), a->batch.capacity, a->scratch.list);
    const fc_index size = group_size(a), first = g * size;
    float *scores = scores_of(a, g, 0);
    for (const int32_t *list = a->scratch.list; list < end; list += FLOAT_LANES) {
        fvec least[FLOAT_LANES];
        UNROLL
        for (int r = 0; r < FLOAT_LANES; r++)
            least[r] = fsplat(INFINITY);
        for (fc_index at = 0; at < size && first + at < a->centres.k; at += wide * FLOAT_LANES)
            for (int r = 0; r < FLOAT_LANES && list + r < end; r += TALL)
                score_tile(a, wide, first + at, list + r, scores + at, least + r, stream);
        const fvec by_row = least_of_each(least);
        UNROLL
        for (int r = FLOAT_LANES - 1; r >= 0; r--) // the last row's repeats may be unscored
            *least_of(a, g, list[r]) = by_row[r];
    }
}
