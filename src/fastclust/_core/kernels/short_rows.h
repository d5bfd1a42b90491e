// The float32 filter for rows of a few columns, where finding the least of a vector of scores
// would cost more than the products. So each lane holds a row, which meets every centre in
// turn.
#pragma once

#include "kernels/float_labels.h"
#include "kernels/float_scores.h"
#include "kernels/point_distances.h"

enum { LIST_PADDING = FLOAT_LANES + FC_LIST_PADDING }; // load_tile() looks ahead in the list

_Static_assert(3 * FLOAT_LANES <= LIST_PADDING && (int)LIST_PADDING <= FC_BATCH_STEP,
               "the padding must cover the prefetches, and fit in the scratch");

typedef struct {
    const fc_copy_format *format;
    const int32_t *list;
    fvec *columns;
} transposition;

// Writes the float32 copies of FLOAT_LANES listed rows, a column to a vector. They are negated,
// since a score is |c|^2 / 2 - x.c.
FC_INLINE void copy_columns(const fc_rows *x, const void *arguments) {
    const transposition t = *(const transposition *)arguments;
    const fc_row_list rows = {FLOAT_LANES, t.list};
    for (fc_index first = 0; first < x->d; first += LANES) {
        vec low[LANES], high[LANES];
        load_tile(x, rows, 0, first, false, low);
        load_tile(x, rows, LANES, first, false, high);
        UNROLL
        for (int j = 0; j < LANES; j++) {
            if (first + j >= x->d)
                break;
            const double origin = t.format->origin[first + j];
            t.columns[first + j] = narrow_both((origin - low[j]) * t.format->scale,
                                               (origin - high[j]) * t.format->scale);
        }
    }
}

// By lane: the two least scores so far, and the slot of the least.
typedef struct {
    fvec best, runner_up;
    fmask slot;
} ranking;

FC_INLINE ranking merged(ranking a, ranking b) {
    const fvec runner_up = flesser(a.runner_up, b.runner_up);
    return (ranking){flesser(a.best, b.best), flesser(fgreater(a.best, b.best), runner_up),
                     choose_if_below(b.best, a.best, b.slot, a.slot)};
}

// A tournament, since a running least would wait for each comparison in turn.
FC_INLINE ranking rank_scores(const fvec scores[FLOAT_LANES]) {
    ranking r[FLOAT_LANES / 2];
    UNROLL
    for (int c = 0; c < FLOAT_LANES / 2; c++) {
        const fvec a = scores[2 * c];
        const fvec b = scores[2 * c + 1];
        const fmask slot = 2 * c + (fmask){0};
        r[c] = (ranking){flesser(a, b), fgreater(a, b), choose_if_below(b, a, slot + 1, slot)};
    }
    UNROLL
    for (int count = FLOAT_LANES / 4; count > 0; count /= 2) {
        UNROLL
        for (int c = 0; c < count; c++)
            r[c] = merged(r[2 * c], r[2 * c + 1]);
    }
    return r[0];
}

FC_INLINE ranking rank_panel(const fc_assignment *a, const fvec *columns, fc_index first) {
    const fc_index slot_bytes = fc_copy_size(FC_FLOAT_COPY, a->x.d);
    const float *panel = panel_values(a->centres.float_panels + first * slot_bytes);
    fvec scores[FLOAT_LANES];
    UNROLL
    for (int c = 0; c < FLOAT_LANES; c++)
        scores[c] = fsplat(a->centres.half_norms[first + c]);
    for (fc_index j = 0; j < a->x.d; j++) {
        UNROLL
        for (int c = 0; c < FLOAT_LANES; c++)
            scores[c] = fmuladd(columns[j], fsplat(panel[j * FLOAT_LANES + c]), scores[c]);
    }
    ranking r = rank_scores(scores);
    r.slot += (int32_t)first;
    return r;
}

FC_INLINE ranking rank_group(const fc_assignment *a, const fvec *columns, fc_index g) {
    const fc_range slots = fc_chunk(g, group_size(a), a->centres.k);
    ranking r = {fsplat(INFINITY), fsplat(INFINITY), {0}};
    for (fc_index first = slots.begin; first < slots.end; first += FLOAT_LANES)
        r = merged(r, rank_panel(a, columns, first));
    return r;
}

// Copies bits, so it serves for integers too.
FC_INLINE void scatter(float *to, const int32_t *list, fvec values) {
    float lanes[FLOAT_LANES];
    fstore(lanes, values);
    UNROLL
    for (int lane = 0; lane < FLOAT_LANES; lane++)
        memcpy(to + list[lane], lanes + lane, sizeof *to);
}

// Labels FLOAT_LANES listed rows and renews their bounds. Returns a bit for each row that has
// only one candidate; the others' labels and bounds are void.
FC_INLINE unsigned label_lanes(const fc_assignment *a, const int32_t *list) {
    fvec columns[FC_SHORT_ROW];
    for_shape(copy_columns, &a->x, &(transposition){&a->centres.format, list, columns});
    fvec norm = {0};
    for (fc_index j = 0; j < a->x.d; j++)
        norm = fmuladd(columns[j], columns[j], norm);

    ranking groups[FC_USUAL_GROUPS];
    ranking all = {fsplat(INFINITY), fsplat(INFINITY), {0}};
    for (fc_index g = 0; g < a->centres.groups; g++) {
        groups[g] = rank_group(a, columns, g);
        all = merged(all, groups[g]);
    }
    const score_limits limits = limits_for(a, all.best, norm);
    scatter((float *)a->batch.slots, list, (fvec)all.slot);
    scatter(a->batch.upper, list, limits.distance);
    const bool has_next_step = a->scratch.moves != NULL;
    for (fc_index g = 0; has_next_step && g < a->centres.groups; g++) {
        const fvec others =
            fchoose(groups[g].slot == all.slot, groups[g].runner_up, groups[g].best);
        scatter(a->batch.lower + g * a->batch.capacity, list, least_distance(a, others, norm));
    }
    const unsigned in_range = fbits_at_most(norm, fsplat(FC_LARGEST_SQUARE)); // and not NaN
    return in_range & ~fbits_at_most(all.runner_up, limits.score);
}

// The rows that are left become the active ones, for the filter of float_scores.h. Having no
// bounds, they must search every group.
static fc_workload label_short_rows(const fc_assignment *original, fc_workload work) {
    const fc_assignment a = *original;
    const fc_index groups = a.centres.groups;
    uint64_t *left = wanted(&a, groups);
    const size_t bytes = (size_t)a.batch.capacity / 8;
    memset(left, 0, bytes);
    for (fc_index at = 0; at < LIST_PADDING; at++)
        a.scratch.active[work.rows + at] = a.scratch.active[work.rows - 1];
    const bool is_scattered = !is_dense(&a, work.rows);
    prefetch_stream stream = next_batch(&a, work.rows, fc_chunks(work.rows, FLOAT_LANES));
    for (fc_index at = 0; at < work.rows; at += FLOAT_LANES) {
        const int32_t *list = a.scratch.active + at;
        fetch_share(&stream);
        for (fc_index r = 2 * FLOAT_LANES; is_scattered && r < 3 * FLOAT_LANES; r++)
            prefetch_value(&a.x, list[r] * a.x.d);
        unsigned unclear = ~label_lanes(&a, list) & ((1u << FLOAT_LANES) - 1);
        for (; unclear; unclear &= unclear - 1) {
            const int32_t i = list[first_bit(unclear)];
            left[i / 64] |= UINT64_C(1) << i % 64;
        }
    }
    const fc_index rows = list_bits(left, a.batch.capacity, a.scratch.active);
    for (fc_index g = 0; rows > 0 && g < groups; g++)
        memcpy(wanted(&a, g), left, bytes);
    return (fc_workload){rows, rows * groups * group_size(&a)};
}
