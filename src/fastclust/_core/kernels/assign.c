// The assignment step, in three sieves that each keep the float64 answer.
//
// 1. Bounds (Ding et al., "Yinyang k-means", 2015, without its local filter) rule out groups of
//    centres, and often the whole row.
// 2. float32 scores |c|^2 / 2 - x.c rule out all but the contenders: those that rounding could
//    have put behind the best. Nearly always there is one.
// 3. float64 distances decide among contenders, and a tie goes to the lowest centre.
#include "kernels/assign.h"

#include "kernels/long_rows.h"
#include "kernels/scores.h"

// These outweigh the rounding of a bound's update, and any underflow.
static const float UP = 1 + 0x1p-21f, DOWN = 1 - 0x1p-21f, TINY = 0x1p-90f;

// Loosens the bounds by the centres' drift. Marks the groups that each row must now search,
// and after those the rows that must search any, which also search their own.
FC_INLINE void loosen(const work *w) {
    const fc_index count = fc_length(w->b.rows), capacity = w->b.capacity, groups = w->c.groups;
    const fc_index next = capacity * (FC_ROW_FLOATS + groups);
    memset(w->s.wanted, 0, (size_t)((groups + 1) * capacity / 8));
    for (fc_index i = 0; i < count; i += FLOAT_LANES) {
        fvec drift, nearest = fsplat(INFINITY);
        UNROLL
        for (int lane = 0; lane < FLOAT_LANES; lane++)
            drift[lane] = w->c.drifts[w->b.slots[i + lane]];
        fvec upper = (fload(w->b.upper + i) + drift) * UP;
        fstore(w->b.upper + i, upper);
        for (fc_index row = 0; row < FC_ROW_FLOATS; row++)
            __builtin_prefetch(w->b.slots + next + row * capacity + i);
        for (fc_index g = 0; g < groups; g++) {
            float *bound = w->b.lower + g * capacity + i;
            __builtin_prefetch(bound + next);
            fvec lower = (fload(bound) - w->c.group_drifts[g]) * DOWN;
            fstore(bound, lower);
            nearest = flesser(lower, nearest);
        }
        uint64_t active = fbits_at_most(nearest, upper);
        active &= (UINT64_C(1) << fc_min(count - i, FLOAT_LANES)) - 1;
        wanted(w, groups)[i / 64] |= active << i % 64;
        fmask slots = load_ints(w->b.slots + i);
        store_ints(w->s.old_slots + i, slots);
        for (int32_t g = 0; g < groups; g++) {
            fvec lower = fload(w->b.lower + g * capacity + i);
            lower = fchoose(slots >> w->c.shift == g, fsplat(0), lower);
            wanted(w, g)[i / 64] |= (active & fbits_at_most(lower, upper)) << i % 64;
            fstore(w->s.least + g * capacity + i, fsplat(INFINITY));
        }
    }
}

// Finds each row's best group, its upper bound, and the limit on its contenders' scores.
//
// With N and C the squared norms and e the error, a squared distance D lies between L = 2 score
// + (1 - e) N and L + 2 e (N + C). As C <= 9 N / 8 + 9 D, it is under (L + 4.25 e N) / (1 - 18
// e).
FC_INLINE void compare_groups(const work *w) {
    const float error = w->c.error, widen = error < 0x1p-5f ? UP / (1 - 18 * error) : INFINITY;
    for (fc_index i = 0; i < fc_length(w->b.rows); i += FLOAT_LANES) {
        fvec best = fsplat(INFINITY), rival = best, winner = {0}, norm = fload(w->b.norms + i);
        for (int32_t g = 0; g < w->c.groups; g++) {
            fvec score = fload(w->s.least + g * w->b.capacity + i);
            winner = fchoose(score < best, (fvec)(g + (fmask){0}), winner);
            rival = flesser(fgreater(score, best), rival);
            best = flesser(score, best);
        }
        fvec base = norm * (1 - error), slack = norm * (4.25f * error) + 2 * TINY;
        fvec most = fgreater(2 * best + base + slack, fsplat(TINY)) * widen;
        fvec upper = fchoose(best < INFINITY, froot(most) * UP, fload(w->b.upper + i));
        fvec limit = (most - base) / 2;
        fstore(w->b.upper + i, upper);
        fstore(w->s.limits + i, limit);
        fstore(w->s.lone_limits + i, fchoose(rival > limit, limit, fsplat(-INFINITY)));
        store_ints(w->s.winners + i, (fmask)winner);
    }
}

// Settles a near-tie by the definition. Repeated centres would otherwise cost that for every
// row.
FC_INLINE bool is_nearer(const fc_sample *x, fc_index row, const double *centres, fc_index new,
                         fc_index old) {
    const double *a = centres + new * x->d, *b = centres + old * x->d;
    if (memcmp(a, b, (size_t)x->d * sizeof(double)) == 0)
        return new < old;
    return fc_beats((fc_best){fc_defining_gap(x, row, a), new},
                    (fc_best){fc_defining_gap(x, row, b), old});
}

static __attribute__((noinline)) int32_t decide(const fc_sample *x, const fc_centres *c,
                                                const fc_batch *b, const fc_assign_scratch *s,
                                                fc_index i) {
    const fc_index row = b->rows.begin + i;
    const double doubt = 1 + (double)x->d * 0x1p-50;
    fc_best best = {INFINITY, b->slots[i]};
    for (fc_index g = 0; g < c->groups; g++) {
        if (s->least[g * b->capacity + i] > s->limits[i])
            continue;
        const fc_range slots = fc_chunk(g, (fc_index)1 << c->shift, c->k);
        const float *scores = s->scores + slots.begin * b->capacity + (i << c->shift);
        for (fc_index first = slots.begin; first < slots.end; first += FLOAT_LANES) {
            unsigned bits =
                fbits_at_most(fload(scores + first - slots.begin), fsplat(s->limits[i]));
            for (; bits && first + first_bit(bits) < c->k; bits &= bits - 1) {
                fc_index slot = first + first_bit(bits);
                fc_index new = c->in_slot[slot], old = c->in_slot[best.index];
                double gap = squared_gap(x, row, c->exact + new * x->d);
                bool wins = gap < best.value;
                if (gap <= best.value * doubt && best.value <= gap * doubt)
                    wins = is_nearer(x, row, c->exact, new, old);
                best = wins ? (fc_best){gap, slot} : best;
            }
        }
    }
    return (int32_t)best.index;
}

// Labels an active row, and returns its group's scores without that of a lone contender.
FC_INLINE fvec settle_row(const work *w, int wide, const work *original, fc_index i) {
    const fc_index size = (fc_index)1 << w->c.shift, first = w->s.winners[i] * size;
    const float *scores = w->s.scores + first * w->b.capacity + i * size;
    fvec limit = fsplat(w->s.lone_limits[i]), others = fsplat(FLT_MAX);
    fc_index contenders = 0, slot = 0, at = 0;
    do {
        unsigned bits = 0;
        UNROLL
        for (int v = 0; v < wide; v++) {
            fvec score = fload(scores + at + v * FLOAT_LANES);
            bits |= fbits_at_most(score, limit) << v * FLOAT_LANES;
            others = flesser(fchoose(score <= limit, others, score), others);
        }
        contenders += __builtin_popcount(bits);
        slot = bits ? first + at + first_bit(bits) : slot;
    } while ((at += wide * FLOAT_LANES) < size && first + at < w->c.k);
    if (__builtin_expect(contenders != 1 || slot >= w->c.k, 0)) {
        slot = decide(&original->x, &original->c, &original->b, &original->s, i);
        others = fsplat(w->s.least[w->s.winners[i] * w->b.capacity + i]);
    }
    w->b.slots[i] = (int32_t)slot;
    return others;
}

FC_INLINE void settle(const work *w, int wide, const work *original, fc_index count) {
    for (const int32_t *list = w->s.active; list < w->s.active + count; list += FLOAT_LANES) {
        fvec others[FLOAT_LANES];
        for (int r = 0; r < FLOAT_LANES; r++)
            others[r] = list + r < w->s.active + count ? settle_row(w, wide, original, list[r])
                                                       : others[r - 1];
        fvec by_row = least_of_each(others);
        UNROLL
        for (int r = 0; r < FLOAT_LANES; r++)
            w->s.least[w->s.winners[list[r]] * w->b.capacity + list[r]] = by_row[r];
    }
}

// Renews the lower bounds of the groups that were searched, and lists the moves.
FC_INLINE fc_index conclude(const work *w) {
    const fc_index count = fc_length(w->b.rows);
    fc_index moved = 0;
    for (int32_t i = 0; i < count; i += FLOAT_LANES) {
        fvec base = fload(w->b.norms + i) * (1 - w->c.error) - TINY;
        for (fc_index g = 0; g < w->c.groups; g++) {
            float *bound = w->b.lower + g * w->b.capacity + i;
            fvec score = fload(w->s.least + g * w->b.capacity + i);
            fvec lower = froot(fgreater(2 * score + base, fsplat(0))) * DOWN;
            fstore(bound, fchoose(score < INFINITY, lower, fload(bound)));
        }
        fmask stayed = load_ints(w->b.slots + i) == load_ints(w->s.old_slots + i);
        unsigned bits = fbits_at_most((fvec)stayed, fsplat(0)); // all ones is a NaN
        moved += list_lanes(w->s.list + moved, bits, i);
    }
    moved = w->b.is_new ? count : moved;
    for (fc_index m = 0; m < moved; m++) {
        const fc_index i = w->b.is_new ? m : w->s.list[m];
        w->s.moves[m] = (fc_move){w->b.rows.begin + i,
                                  w->b.is_new ? FC_NONE : w->c.in_slot[w->s.old_slots[i]],
                                  w->c.in_slot[w->b.slots[i]]};
    }
    return moved;
}

// Each stage is a function of its own, so that it has all the registers.
#define STAGE static __attribute__((noinline))

STAGE fc_index sift(work w) {
    for (fc_index i = 0; w.b.is_new && i < w.b.capacity; i++)
        w.b.slots[i] = 0, w.b.norms[i] = 0, w.b.upper[i] = INFINITY;
    if (w.b.is_new)
        memset(w.b.lower, 0, (size_t)(w.c.groups * w.b.capacity) * sizeof(float));
    loosen(&w);
    return list_bits(wanted(&w, w.c.groups), w.b.capacity, w.s.active);
}

// Compiles a stage for each precision, with and without the norms.
FC_INLINE void read_rows(void (*read)(const work *, fc_index), work w, fc_index count) {
    if (w.x.is_float32 && w.b.is_new)
        w.x.is_float32 = true, w.b.is_new = true, read(&w, count);
    else if (w.x.is_float32)
        w.x.is_float32 = true, w.b.is_new = false, read(&w, count);
    else if (w.b.is_new)
        w.x.is_float32 = false, w.b.is_new = true, read(&w, count);
    else
        w.x.is_float32 = false, w.b.is_new = false, read(&w, count);
}

STAGE void frame(const work *w, fc_index count) { read_rows(frame_rows, *w, count); }
STAGE void score_along(const work *w, fc_index count) { read_rows(score_long_rows, *w, count); }

// Whether no score can have overflowed.
FC_INLINE bool is_within_range(const work *w) {
    unsigned bits = ~0u;
    for (fc_index i = 0; i < fc_length(w->b.rows); i += FLOAT_LANES)
        bits &= fbits_at_most(fload(w->b.norms + i), fsplat(0x1p122f));
    return __builtin_popcount(bits) == FLOAT_LANES;
}

FC_INLINE void score_groups(work w, int wide, int shift, fc_index count) {
    w.c.shift = shift;
    stream coming = next_rows(&w, wide, count);
    for (fc_index g = 0; g < w.c.groups; g++)
        score_group(&w, wide, g, &coming);
}

FC_INLINE void settle_by(const work *original, int wide, int shift, fc_index count) {
    work w = *original;
    w.c.shift = shift;
    settle(&w, wide, original, count);
}

enum { PANEL_SHIFT = FLOAT_LANES == 16 ? 4 : FLOAT_LANES == 8 ? 3 : 2 };

STAGE void score(const work *w, fc_index count) {
    if (w->c.shift == PANEL_SHIFT)
        score_groups(*w, 1, PANEL_SHIFT, count);
    else if (w->c.shift == PANEL_SHIFT + 1)
        score_groups(*w, 2, PANEL_SHIFT + 1, count);
    else
        score_groups(*w, 2, w->c.shift, count);
}

STAGE void label(const work *w, fc_index count) {
    if (w->c.shift == PANEL_SHIFT)
        settle_by(w, 1, PANEL_SHIFT, count);
    else if (w->c.shift == PANEL_SHIFT + 1)
        settle_by(w, 2, PANEL_SHIFT + 1, count);
    else
        settle_by(w, 2, w->c.shift, count);
}

static fc_index assign(const fc_sample *x, const fc_centres *centres, const fc_batch *batch,
                       const fc_assign_scratch *scratch) {
    const work w = {*x, *centres, *batch, *scratch}, original = w;
    const fc_index count = sift(w);
    if (count == 0)
        return 0;
    if (w.c.is_along_rows)
        score_along(&original, count);
    else
        frame(&original, count), score(&original, count);
    if (w.b.is_new && !is_within_range(&w))
        return FC_NONE;
    compare_groups(&w);
    label(&original, count);
    return w.s.moves ? conclude(&w) : 0;
}

FC_KERNEL_TABLE(assign) = {FLOAT_LANES, assign};
