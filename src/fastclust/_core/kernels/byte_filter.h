// The byte filter of the assignment kernel. Its scores are the lower bounds of lower_bound.h.
// They are looser than float32's, so float64 is needed for many rows, but for few centres each.
#pragma once

#include "kernels/batch.h"
#include "kernels/float_copy.h"
#include "kernels/lower_bound.h"

enum { BYTE_WIDE = 2, BYTE_SLOTS = BYTE_WIDE * FLOAT_LANES }; // a group has a multiple of these

FC_INLINE const fc_copy *row_copy(const fc_assignment *a, fc_index i) {
    return (const fc_copy *)(a->batch.copies + i * fc_copy_size(FC_BYTE_COPY, a->x.d));
}

FC_INLINE const void *byte_panel(const fc_assignment *a, fc_index slot) {
    const fc_index size = fc_panel_size(FC_BYTE_COPY, a->x.d, FLOAT_LANES);
    return a->centres.byte_panels + slot / FLOAT_LANES * size;
}

// Scores DOT_TALL rows against group g, and gives their least scores by lane. It is out of line
// because the tile needs every register.
static __attribute__((noinline)) void score_byte_rows(const fc_assignment *a, fc_index g,
                                                      const int32_t *list, fvec *least) {
    const fc_copy *rows[DOT_TALL];
    float *scores[DOT_TALL];
    UNROLL
    for (int r = 0; r < DOT_TALL; r++) {
        rows[r] = row_copy(a, list[r]);
        scores[r] = scores_of(a, g, list[r]);
        least[r] = fsplat(FLT_MAX);
    }
    const fc_range slots = fc_chunk(g, group_size(a), a->centres.k);
    for (fc_index at = 0; at < fc_length(slots); at += BYTE_SLOTS) {
        const void *panels[BYTE_WIDE] = {byte_panel(a, slots.begin + at),
                                         byte_panel(a, slots.begin + at + FLOAT_LANES)};
        fvec bounds[DOT_TALL][DOT_WIDE];
        lower_bound_tile(FC_BYTE_COPY, DOT_TALL, BYTE_WIDE, rows, panels, a->x.d, bounds);
        UNROLL
        for (int r = 0; r < DOT_TALL; r++) {
            UNROLL
            for (int v = 0; v < BYTE_WIDE; v++) {
                fstore(scores[r] + at + v * FLOAT_LANES, bounds[r][v]);
                least[r] = flesser(bounds[r][v], least[r]);
            }
        }
    }
}

FC_INLINE void score_byte_group(const fc_assignment *a, fc_index g) {
    enum { RUN = DOT_TALL * FLOAT_LANES }; // rows, in whole tiles and whole vectors
    int32_t *list = a->scratch.list;
    const fc_index count = list_bits(wanted(a, g), a->batch.capacity, list);
    for (fc_index r = count + FLOAT_LANES; r < count + DOT_TALL; r++)
        list[r] = list[count];
    for (fc_index first = 0; first < count; first += RUN) {
        const fc_index length = fc_min(count - first, RUN);
        fvec least[RUN];
        for (fc_index r = 0; r < length; r += DOT_TALL) {
            const fc_index next = first + r + DOT_TALL;
            for (fc_index k = next; k < fc_min(next + DOT_TALL, count); k++)
                fc_prefetch_copy(row_copy(a, list[k]), fc_copy_size(FC_BYTE_COPY, a->x.d));
            score_byte_rows(a, g, list + first + r, least + r);
        }
        for (fc_index r = length; r % FLOAT_LANES; r++)
            least[r] = least[length - 1];
        for (fc_index at = 0; at < length; at += FLOAT_LANES) {
            const fvec by_row = least_of_each(least + at);
            UNROLL
            for (int r = 0; r < FLOAT_LANES; r++)
                *least_of(a, g, list[first + at + r]) = by_row[r];
        }
    }
}

FC_INLINE float least_float(fvec v) {
#ifdef __AVX512F__
    return _mm512_reduce_min_ps(v);
#else
    float least = v[0];
    UNROLL
    for (int lane = 1; lane < FLOAT_LANES; lane++)
        least = v[lane] < least ? v[lane] : least;
    return least;
#endif
}

// Row i's least score in group g, leaving out one slot.
FC_INLINE float least_but(const fc_assignment *a, fc_index g, fc_index i, fc_index slot) {
    const fc_range slots = fc_chunk(g, group_size(a), a->centres.k);
    fvec least = fsplat(FLT_MAX);
    for (fc_index at = 0; at < fc_length(slots); at += FLOAT_LANES) {
        const fmask is_left_out = (fmask){EACH_LANE(1)} == (int32_t)(slot - slots.begin - at);
        least = flesser(fchoose(is_left_out, least, fload(scores_of(a, g, i) + at)), least);
    }
    return least_float(least);
}

// Gives row i the slot of its least score, and returns whether the bounds prove it nearest.
FC_INLINE bool label_by_bounds(const fc_assignment *a, fc_index i, float best) {
    const fc_index g = a->scratch.best_groups[i];
    const fc_range slots = fc_chunk(g, group_size(a), a->centres.k);
    fc_index slot = slots.begin;
    for (fc_index at = 0; at < fc_length(slots); at += FLOAT_LANES) {
        const unsigned bits = fbits_at_most(fload(scores_of(a, g, i) + at), fsplat(best));
        slot = bits ? slots.begin + at + first_bit(bits) : slot;
    }
    a->batch.slots[i] = (int32_t)slot;
    const fc_copy centre = terms_of_lane(byte_panel(a, slot), slot % FLOAT_LANES);
    const float most = upper_bound(*row_copy(a, i), centre, a->x.d, best);
    const float others = least_but(a, g, i, slot);
    if (others <= most || a->scratch.runners_up[i] <= most)
        return false;
    a->batch.upper[i] = sqrtf(most) * ROUND_UP;
    *least_of(a, g, i) = others;
    return true;
}

// Measures a slot, and tightens its score to that distance.
FC_INLINE fc_best measure_and_score(const fc_assignment *a, fc_index i, fc_index slot) {
    const fc_best found = measure_slot(a, i, slot);
    const double scale = a->centres.format.scale;
    scores_of(a, slot >> a->centres.shift, i)[slot & (group_size(a) - 1)] =
        (float)(found.value * scale * scale) * ROUND_DOWN - FC_UNDERFLOW;
    return found;
}

FC_INLINE float limit_of(const fc_assignment *a, fc_best best) {
    const double scale = a->centres.format.scale;
    return (float)(best.value * scale * scale) * ROUND_UP + FC_UNDERFLOW;
}

// Labels row i, starting from the slot that it has. Returns how many distances it measured.
FC_INLINE fc_index label_by_measuring(const fc_assignment *a, fc_index i) {
    const fc_index start = a->batch.slots[i];
    fc_best best = measure_and_score(a, i, start);
    float limit = limit_of(a, best);
    fc_index measured = 1;
    for (fc_index g = 0; g < a->centres.groups; g++) {
        if (!(*least_of(a, g, i) <= limit))
            continue;
        const fc_range slots = fc_chunk(g, group_size(a), a->centres.k);
        for (fc_index first = slots.begin; first < slots.end; first += FLOAT_LANES) {
            const fvec scores = fload(scores_of(a, g, i) + first - slots.begin);
            for (unsigned bits = fbits_at_most(scores, fsplat(limit)); bits; bits &= bits - 1) {
                const fc_index slot = first + first_bit(bits);
                if (slot == start || slot >= slots.end || scores[slot - first] > limit)
                    continue;
                best = nearer_slot(a, i, measure_and_score(a, i, slot), best);
                limit = limit_of(a, best);
                measured++;
            }
        }
    }
    const fc_index own = best.index >> a->centres.shift;
    *least_of(a, own, i) = least_but(a, own, i, best.index);
    a->batch.slots[i] = (int32_t)best.index;
    a->batch.upper[i] = sqrtf(limit) * ROUND_UP;
    return measured;
}
