// The assignment step, in three sieves that each keep the float64 answer.
//
// 1. Bounds (Ding et al., "Yinyang k-means", 2015, without its local filter) rule out groups of
//    centres, and often the whole row.
// 2. float32 scores |c|^2 / 2 - x.c rule out all but the contenders: those that rounding could
//    have put behind the best. Nearly always there is one.
// 3. float64 distances decide among contenders, and a tie goes to the lowest centre.
#include "kernels/assign.h"

#include "kernels/dots.h"
#include "kernels/features.h"

enum { TALL = REGISTERS / 4 < FLOAT_LANES ? REGISTERS / 4 : FLOAT_LANES };

// These outweigh the rounding of a bound's update, and any underflow.
static const float UP = 1 + 0x1p-21f, DOWN = 1 - 0x1p-21f, TINY = 0x1p-90f;

FC_INLINE fmask load_ints(const int32_t *from) { return (fmask)fload((const void *)from); }

// Lists the set bits, and repeats the last to fill a vector.
FC_INLINE fc_index list_bits(const uint64_t *words, fc_index count, int32_t *list) {
    fc_index length = 0;
    for (int32_t first = 0; first < count; first += 64) {
        uint64_t word = words[first / 64];
        if (word == UINT64_MAX) {
            for (int32_t bit = 0; bit < 64; bit++)
                list[length + bit] = first + bit;
            length += 64;
            continue;
        }
        for (; word; word &= word - 1)
            list[length++] = first + __builtin_ctzll(word);
    }
    for (int lane = 0, last = length ? list[length - 1] : 0; lane < FLOAT_LANES; lane++)
        list[length + lane] = last;
    return length;
}

// Loosens the bounds by the centres' drift. Marks the groups that each row must now search,
// and after those the rows that must search any, which also search their own.
FC_INLINE void loosen(const fc_centres *c, const fc_batch *b, const fc_assign_scratch *s) {
    const fc_index count = fc_length(b->rows), words = b->capacity / 64;
    memset(s->wanted, 0, (size_t)((c->groups + 1) * words) * sizeof(uint64_t));
    for (fc_index i = 0; i < count; i += FLOAT_LANES) {
        fvec drift, nearest = fsplat(INFINITY);
        UNROLL
        for (int lane = 0; lane < FLOAT_LANES; lane++)
            drift[lane] = c->drifts[b->slots[i + lane]];
        fvec upper = (fload(b->upper + i) + drift) * UP;
        fstore(b->upper + i, upper);
        for (fc_index g = 0; g < c->groups; g++) {
            float *bound = b->lower + g * b->capacity + i;
            fvec lower = (fload(bound) - c->group_drifts[g]) * DOWN;
            fstore(bound, lower);
            nearest = flesser(lower, nearest);
        }
        uint64_t active = fbits_at_most(nearest, upper);
        active &= (UINT64_C(1) << fc_min(count - i, FLOAT_LANES)) - 1;
        s->wanted[c->groups * words + i / 64] |= active << i % 64;
        fmask own = load_ints(b->slots + i) >> c->shift;
        for (int32_t g = 0; g < c->groups; g++) {
            fvec lower = fchoose(own == g, fsplat(0), fload(b->lower + g * b->capacity + i));
            s->wanted[g * words + i / 64] |= (active & fbits_at_most(lower, upper)) << i % 64;
            fstore(s->least + g * b->capacity + i, fsplat(INFINITY));
        }
    }
}

FC_INLINE void narrow_rows(const fc_sample *x, const fc_centres *c, const fc_batch *b,
                           const fc_assign_scratch *s, fc_index count, bool with_norms) {
    const fc_index stride = fc_filter_stride(x->d);
    for (fc_index at = 0; at < count; at++) {
        fc_index i = s->active[at];
        vec norm[STRAND_VECTORS] = {0};
        for (fc_index j = 0; j < x->d; j += LANES) {
            vec v =
                (load_features(x, b->rows.begin + i, j, 0) - load(c->origin + j)) * c->scale;
            narrow_vec narrow = __builtin_convertvector(v, narrow_vec);
            memcpy(s->rows + i * stride + j, &narrow, sizeof narrow);
            norm[0] += v * v;
        }
        if (with_norms)
            b->norms[i] = (float)add_strands(norm);
    }
}

// Scores TALL rows against `wide` panels, and lowers each row's `least`.
FC_INLINE void score_tile(int wide, const fc_centres *c, fc_index d, fc_index slot,
                          const float *narrowed, const int32_t *list, float *scores,
                          fvec least[TALL]) {
    const fc_index stride = fc_filter_stride(d);
    fc_index j = 0;
    do {
        const float *rows[TALL], *panels[DOT_WIDE];
        fvec dots[TALL][DOT_WIDE];
        UNROLL
        for (int r = 0; r < TALL; r++)
            rows[r] = narrowed + list[r] * stride + j;
        UNROLL
        for (int v = 0; v < wide; v++)
            panels[v] = c->panels + (slot + v * FLOAT_LANES) * d + j * FLOAT_LANES;
        dot_tile(TALL, wide, rows, panels, fc_min(d - j, FC_FILTER_TERMS), dots);
        UNROLL
        for (int r = 0; r < TALL; r++) {
            float *to = scores + ((fc_index)list[r] << c->shift);
            UNROLL
            for (int v = 0; v < wide; v++)
                dots[r][v] =
                    fload((j ? to : c->half_norms + slot) + v * FLOAT_LANES) - dots[r][v];
        }
        j += FC_FILTER_TERMS;
        UNROLL
        for (int r = 0; r < TALL;
             r++) { // apart from the loads, as the list's end repeats a row
            UNROLL
            for (int v = 0; v < wide; v++) {
                fstore(scores + ((fc_index)list[r] << c->shift) + v * FLOAT_LANES, dots[r][v]);
                if (j >= d)
                    least[r] = flesser(dots[r][v], least[r]);
            }
        }
    } while (j < d);
}

FC_INLINE void score_group(int wide, const fc_centres *c, fc_index d, const fc_batch *b,
                           const fc_assign_scratch *s, fc_index g) {
    const fc_index count = list_bits(s->wanted + g * (b->capacity / 64), b->capacity, s->list);
    const fc_range slots = fc_chunk(g, (fc_index)1 << c->shift, c->k);
    for (fc_index at = 0; at < count; at += FLOAT_LANES) {
        fvec least[FLOAT_LANES];
        UNROLL
        for (int r = 0; r < FLOAT_LANES; r++)
            least[r] = fsplat(INFINITY);
        for (fc_index slot = slots.begin; slot < slots.end; slot += wide * FLOAT_LANES)
            for (int r = 0; r < FLOAT_LANES && at + r < count; r += TALL)
                score_tile(wide, c, d, slot, s->rows, s->list + at + r,
                           s->scores + slots.begin * b->capacity + slot - slots.begin,
                           least + r);
        fvec by_row = least_of_each(least);
        UNROLL
        for (int r = FLOAT_LANES - 1; r >= 0; r--) // the last row's repeats may be unscored
            s->least[g * b->capacity + s->list[at + r]] = by_row[r];
    }
}

FC_INLINE fvec lower_bound(const fc_centres *c, fvec score, fvec norm) {
    return froot(fgreater(2 * score + (norm * (1 - c->error) - TINY), fsplat(0))) * DOWN;
}

// Finds each row's best group, the best score of any other, and the limit on contenders'
// scores.
//
// With N and C the squared norms and e the error, a squared distance D lies between L = 2 score
// + (1 - e) N and L + 2 e (N + C). As C <= 9 N / 8 + 9 D, it is under (L + 4.25 e N) / (1 - 18
// e).
FC_INLINE void compare_groups(const fc_centres *c, const fc_batch *b,
                              const fc_assign_scratch *s) {
    const float widen = c->error < 0x1p-5f ? UP / (1 - 18 * c->error) : INFINITY;
    for (fc_index i = 0; i < fc_length(b->rows); i += FLOAT_LANES) {
        fvec best = fsplat(INFINITY), rival = best, winner = {0}, norm = fload(b->norms + i);
        for (int32_t g = 0; g < c->groups; g++) {
            float *bound = b->lower + g * b->capacity + i;
            fvec score = fload(s->least + g * b->capacity + i);
            fstore(bound, fchoose(score < INFINITY, lower_bound(c, score, norm), fload(bound)));
            winner = fchoose(score < best, (fvec)(g + (fmask){0}), winner);
            rival = flesser(fgreater(score, best), rival);
            best = flesser(score, best);
        }
        fvec base = norm * (1 - c->error), slack = norm * (4.25f * c->error) + 2 * TINY;
        fvec most = fgreater(2 * best + base + slack, fsplat(TINY)) * widen;
        fstore(b->upper + i, fchoose(best < INFINITY, froot(most) * UP, fload(b->upper + i)));
        fstore(s->limits + i, (most - base) / 2);
        fstore(s->rivals + i, rival);
        fstore((void *)(s->winners + i), winner);
    }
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
                    wins = fc_beats(
                        (fc_best){fc_defining_gap(x, row, c->exact + new * x->d), new},
                        (fc_best){fc_defining_gap(x, row, c->exact + old * x->d), old});
                best = wins ? (fc_best){gap, slot} : best;
            }
        }
    }
    return (int32_t)best.index;
}

// Labels the active rows. One with a lone contender gets the bound of its group's other
// centres.
FC_INLINE fc_index settle(int wide, const fc_sample *x, const fc_centres *c, const fc_batch *b,
                          const fc_assign_scratch *s, fc_index count) {
    fc_index moved = 0;
    for (fc_index at = 0; at < count; at += FLOAT_LANES) {
        const int rows = (int)fc_min(count - at, FLOAT_LANES);
        fvec others[FLOAT_LANES], norms = {0};
        for (int r = rows; r < FLOAT_LANES; r++)
            others[r] = fsplat(0);
        for (int r = 0; r < rows; r++) {
            const fc_index i = s->active[at + r];
            const fc_range slots = fc_chunk(s->winners[i], (fc_index)1 << c->shift, c->k);
            const float *scores = s->scores + slots.begin * b->capacity + (i << c->shift);
            fvec limit = fsplat(s->limits[i]), rest = fsplat(INFINITY);
            int32_t contenders = s->rivals[i] <= s->limits[i] ? 2 : 0, slot = 0;
            for (fc_index first = 0; first < fc_length(slots); first += wide * FLOAT_LANES) {
                unsigned bits = 0;
                UNROLL
                for (int v = 0; v < wide; v++) {
                    fvec score = fload(scores + first + v * FLOAT_LANES);
                    bits |= fbits_at_most(score, limit) << v * FLOAT_LANES;
                    rest = flesser(fchoose(score <= limit, rest, score), rest);
                }
                contenders += (bits != 0) + ((bits & (bits - 1)) != 0);
                slot |=
                    -(bits != 0) & (int32_t)(slots.begin + first + first_bit(bits | 1u << 31));
            }
            if (__builtin_expect(contenders != 1 || slot >= c->k, 0)) {
                slot = decide(x, c, b, s, i);
                rest = fsplat(s->least[s->winners[i] * b->capacity + i]);
            }
            others[r] = rest;
            int32_t from = b->is_new ? FC_NONE : c->in_slot[b->slots[i]];
            s->moves[moved] = (fc_move){b->rows.begin + i, from, c->in_slot[slot]};
            moved += from != c->in_slot[slot];
            b->slots[i] = slot;
        }
        UNROLL
        for (int r = 0; r < FLOAT_LANES; r++)
            norms[r] = b->norms[s->active[at + r]];
        fvec bounds = lower_bound(c, least_of_each(others), norms);
        for (int r = 0; r < rows; r++)
            b->lower[s->winners[s->active[at + r]] * b->capacity + s->active[at + r]] =
                bounds[r];
    }
    return moved;
}

FC_INLINE fc_index assign_by(int wide, fc_sample x, fc_centres c, fc_batch b,
                             fc_assign_scratch s) {
    for (fc_index i = 0; b.is_new && i < b.capacity; i++)
        b.slots[i] = 0, b.norms[i] = 0, b.upper[i] = INFINITY;
    if (b.is_new)
        memset(b.lower, 0, (size_t)(c.groups * b.capacity) * sizeof(float));
    loosen(&c, &b, &s);
    fc_index count = list_bits(s.wanted + c.groups * (b.capacity / 64), b.capacity, s.active);
    if (count == 0)
        return 0;
    if (b.is_new)
        narrow_rows(&x, &c, &b, &s, count, true);
    else
        narrow_rows(&x, &c, &b, &s, count, false);
    for (fc_index g = 0; g < c.groups; g++)
        score_group(wide, &c, x.d, &b, &s, g);
    compare_groups(&c, &b, &s);
    return settle(wide, &x, &c, &b, &s, count);
}

static fc_index assign(const fc_sample *x, const fc_centres *centres, const fc_batch *batch,
                       const fc_assign_scratch *scratch) {
    return 1 << centres->shift == FLOAT_LANES ? assign_by(1, *x, *centres, *batch, *scratch)
                                              : assign_by(2, *x, *centres, *batch, *scratch);
}

FC_KERNEL_TABLE(assign) = {FLOAT_LANES, assign};
