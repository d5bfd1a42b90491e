// What the stages of the assignment kernel share. Each takes its own copy of the fc_assignment,
// which stays in registers where the original would be reloaded after every store.
#pragma once

#include "kernels/assign.h"
#include "kernels/row_loads.h"

// These factors outweigh the rounding of a bound's update.
static const float ROUND_UP = 1 + 0x1p-21f, ROUND_DOWN = 1 - 0x1p-21f;

FC_INLINE fc_index group_size(const fc_assignment *a) {
    return (fc_index)1 << a->centres.shift;
}

// The scores of row i against the slots of group g.
FC_INLINE float *scores_of(const fc_assignment *a, fc_index g, fc_index i) {
    return a->scratch.scores + ((g * a->batch.capacity + i) << a->centres.shift);
}

FC_INLINE float *least_of(const fc_assignment *a, fc_index g, fc_index i) {
    return a->scratch.least + g * a->batch.capacity + i;
}

FC_INLINE uint64_t *wanted(const fc_assignment *a, fc_index g) {
    return a->scratch.wanted + g * (a->batch.capacity / 64);
}

FC_INLINE fmask load_ints(const int32_t *from) { return (fmask)fload((const void *)from); }
FC_INLINE void store_ints(int32_t *to, fmask v) { memcpy(to, &v, sizeof v); }

// Writes first + lane for each lane whose bit is set, and returns their number. The rest of a
// vector's worth of `list` is overwritten.
FC_INLINE int list_lanes(int32_t *list, unsigned bits, int32_t first) {
    typedef int32_t four_ints __attribute__((vector_size(16)));
    static const four_ints lanes[16] = {
        {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    const uint64_t bit_counts = 0x4332322132212110; // digit i has the number of bits set in i
    int count = 0;
    UNROLL
    for (int at = 0; at < FLOAT_LANES; at += 4) {
        const unsigned four = bits >> at & 15;
        const four_ints found = lanes[four] + (first + at);
        memcpy(list + count, &found, sizeof found);
        count += (int)(bit_counts >> 4 * four & 15);
    }
    return count;
}

// Lists the set bits, and repeats the last to fill a vector.
FC_INLINE fc_index list_bits(const uint64_t *bits, fc_index count, int32_t *list) {
    fc_index length = 0;
    for (int32_t first = 0; first < count; first += 64) {
        uint64_t word = bits[first / 64];
        if (__builtin_popcountll(word) < 8) {
            for (; word; word &= word - 1)
                list[length++] = first + __builtin_ctzll(word);
            continue;
        }
        UNROLL
        for (int at = 0; at < 64; at += FLOAT_LANES)
            length += list_lanes(list + length, (unsigned)(word >> at), first + at);
    }
    store_ints(list + length, (length ? list[length - 1] : 0) + (fmask){0});
    return length;
}

// Finds the group with the least score for FLOAT_LANES rows from i on, and returns those
// scores.
FC_INLINE fvec compare_groups(const fc_assignment *a, fc_index i) {
    fvec best = fsplat(INFINITY), runner_up = best, group = {0};
    for (int32_t g = 0; g < a->centres.groups; g++) {
        const fvec score = fload(least_of(a, g, i));
        group = fchoose(score < best, (fvec)(g + (fmask){0}), group);
        runner_up = flesser(fgreater(score, best), runner_up);
        best = flesser(score, best);
    }
    store_ints(a->scratch.best_groups + i, (fmask)group);
    fstore(a->scratch.runners_up + i, runner_up);
    return best;
}

// As squared_distance(), but with enough sums that none waits, and so with bits that depend on
// the instruction set.
FC_INLINE double quick_distance(const fc_rows *x, fc_index row, const double *point) {
    enum { SUMS = 4 };
    if (x->d < SUMS * LANES)
        return squared_distance(x, row, point);
    vec sums[SUMS] = {0};
    fc_index j = 0;
    for (; j + SUMS * LANES <= x->d; j += SUMS * LANES) {
        UNROLL
        for (int v = 0; v < SUMS; v++) {
            const fc_index column = j + v * LANES;
            const vec step =
                difference(load_values(x, row * x->d + column), load(point + column));
            sums[v] += step * step;
        }
    }
    for (; j < x->d; j += LANES) {
        const vec step = load_columns(x, row, j, 0) - load_some(point + j, x->d - j, 0);
        sums[0] += step * step;
    }
    const vec all[ACCUMULATOR_VECTORS] = {(sums[0] + sums[1]) + (sums[2] + sums[3])};
    return add_accumulators(all);
}

// A slot, and its centre's squared distance from row i.
FC_INLINE fc_best measure_slot(const fc_assignment *a, fc_index i, fc_index slot) {
    const double *centre = a->centres.exact + a->centres.in_slot[slot] * a->x.d;
    return (fc_best){quick_distance(&a->x, i, centre), slot};
}

// The nearer of two measured slots. A near-tie is settled by the definition.
FC_INLINE fc_best nearer_slot(const fc_assignment *a, fc_index i, fc_best new, fc_best old) {
    const fc_index d = a->x.d;
    const double margin = 1 + (double)d * 0x1p-50;
    if (!(new.value <= old.value * margin && old.value <= new.value *margin))
        return new.value < old.value ? new : old;
    fc_best first = {0, a->centres.in_slot[new.index]};
    fc_best second = {0, a->centres.in_slot[old.index]};
    const double *p = a->centres.exact + first.index * d,
                 *q = a->centres.exact + second.index * d;
    if (memcmp(p, q, (size_t)d * sizeof(double)) != 0) { // repeated centres tie on every row
        first.value = fc_ordered_distance(&a->x, i, p);
        second.value = fc_ordered_distance(&a->x, i, q);
    }
    return fc_beats(first, second) ? new : old;
}
