// Labels rows by their float32 scores. The candidates are the centres that rounding could have
// put behind the best; nearly always there is one, and otherwise float64 decides.
#pragma once

#include "kernels/batch.h"
#include "kernels/dots.h"

// What the best score says of the nearest centre: the greatest score and distance it can have.
typedef struct {
    fvec score, distance;
} score_limits;

// With N and C the squared norms and e the relative error, a squared distance D lies between
// L = 2 score + (1 - e) N and L + 2 e (N + C). Since C <= 9 N / 8 + 9 D, D is under
// (L + 4.25 e N) / (1 - 18 e).
FC_INLINE score_limits limits_for(const fc_assignment *a, fvec best, fvec norm) {
    const float error = a->centres.error;
    const float widen = ROUND_UP / (1 - 18 * error);
    const fvec base = norm * (1 - error);
    const fvec slack = norm * (4.25f * error) + 2 * FC_UNDERFLOW;
    const fvec most = fgreater(2 * best + base + slack, fsplat(FC_UNDERFLOW)) * widen;
    return (score_limits){(most - base) / 2, froot(most) * ROUND_UP};
}

FC_INLINE fvec root_below(fvec square) {
    return froot(fgreater(square, fsplat(0))) * ROUND_DOWN;
}

// The least distance that a centre with this score can have.
FC_INLINE fvec least_distance(const fc_assignment *a, fvec score, fvec norm) {
    return root_below(2 * score + (norm * (1 - a->centres.error) - FC_UNDERFLOW));
}

// Sets each active row's upper bound and the limit on its candidates' scores. False if a score
// may have overflowed.
FC_INLINE bool set_limits(const fc_assignment *a) {
    unsigned in_range = ~0u;
    for (fc_index i = 0; i < a->batch.count; i += FLOAT_LANES) {
        const fvec best = compare_groups(a, i);
        const fvec norm = fload(a->scratch.norms + i);
        const score_limits limits = limits_for(a, best, norm);
        fstore(a->batch.upper + i,
               fchoose(best < INFINITY, limits.distance, fload(a->batch.upper + i)));
        fstore(a->scratch.limits + i, limits.score);
        in_range &= fbits_at_most(norm, fsplat(FC_LARGEST_SQUARE));
    }
    return __builtin_popcount(in_range) == FLOAT_LANES;
}

// Out of line, since it is rare.
static __attribute__((noinline)) fc_index nearest_candidate(const fc_assignment *a,
                                                            fc_index i) {
    const float limit = a->scratch.limits[i];
    fc_best best = {INFINITY, a->batch.slots[i]};
    for (fc_index g = 0; g < a->centres.groups; g++) {
        if (*least_of(a, g, i) > limit)
            continue;
        const fc_range slots = fc_chunk(g, group_size(a), a->centres.k);
        for (fc_index first = slots.begin; first < slots.end; first += FLOAT_LANES) {
            const fvec scores = fload(scores_of(a, g, i) + first - slots.begin);
            unsigned bits = fbits_at_most(scores, fsplat(limit));
            for (; bits && first + first_bit(bits) < slots.end; bits &= bits - 1)
                best = nearer_slot(a, i, measure_slot(a, i, first + first_bit(bits)), best);
        }
    }
    return best.index;
}

// Labels a row, and returns its best group's scores, less that of a lone candidate. The
// original is passed on so that the copy need not leave its registers.
FC_INLINE fvec label_row(const fc_assignment *a, int wide, const fc_assignment *original,
                         fc_index i) {
    const fc_index g = a->scratch.best_groups[i], first = g * group_size(a);
    const float *scores = scores_of(a, g, i), limit = a->scratch.limits[i];
    fvec others = fsplat(FLT_MAX);
    fc_index candidates = 0, slot = 0, at = 0;
    do {
        unsigned bits = 0;
        UNROLL
        for (int v = 0; v < wide; v++) {
            const fvec score = fload(scores + at + v * FLOAT_LANES);
            bits |= fbits_at_most(score, fsplat(limit)) << v * FLOAT_LANES;
            others = flesser(fchoose(score <= limit, others, score), others);
        }
        candidates += __builtin_popcount(bits);
        slot = bits ? first + at + first_bit(bits) : slot;
        at += wide * FLOAT_LANES;
    } while (at < group_size(a) && first + at < a->centres.k);
    const bool is_alone = candidates == 1 && a->scratch.runners_up[i] > limit;
    if (__builtin_expect(!is_alone || slot >= a->centres.k, 0)) {
        slot = nearest_candidate(original, i);
        others = fsplat(*least_of(a, g, i));
    }
    a->batch.slots[i] = (int32_t)slot;
    return others;
}

// Also takes each label's own score out of its group's least, which is to bound the others.
FC_INLINE void label_rows(const fc_assignment *a, int wide, const fc_assignment *original,
                          fc_index count) {
    for (fc_index at = 0; at < count; at += FLOAT_LANES) {
        const int32_t *list = a->scratch.active + at;
        fvec others[FLOAT_LANES];
        for (int r = 0; r < FLOAT_LANES; r++)
            others[r] = at + r < count ? label_row(a, wide, original, list[r]) : others[r - 1];
        const fvec by_row = least_of_each(others);
        UNROLL
        for (int r = 0; r < FLOAT_LANES; r++)
            *least_of(a, a->scratch.best_groups[list[r]], list[r]) = by_row[r];
    }
}
