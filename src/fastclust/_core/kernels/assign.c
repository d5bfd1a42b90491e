// The assignment step, in three stages that each keep the float64 answer.
//
// 1. Bounds (Ding et al., "Yinyang k-means", 2015, without its local filter) rule out groups of
//    centres, and often the whole row.
// 2. A filter, in bytes or in float32, rules out all but a few candidates. Short rows first
// meet all the centres a lane each, which decides most of them.
// 3. float64 distances decide among those, and a tie goes to the lowest centre.
#include "kernels/assign.h"

#include "kernels/byte_filter.h"
#include "kernels/float_labels.h"
#include "kernels/long_rows.h"
#include "kernels/short_rows.h"

// Loosens the bounds of FLOAT_LANES rows from i on by the centres' drift, and returns a bit for
// each row that another centre may now be nearer to. Meanwhile it fetches the next batch's.
FC_INLINE uint64_t loosen_bounds(const fc_assignment *a, fc_index i) {
    const fc_batch *batch = &a->batch;
    const fc_index to_next = batch->capacity * (2 + a->centres.groups);
    fvec drift, nearest = fsplat(INFINITY);
    UNROLL
    for (int lane = 0; lane < FLOAT_LANES; lane++)
        drift[lane] = a->centres.drifts[batch->slots[i + lane]];
    const fvec upper = (fload(batch->upper + i) + drift) * ROUND_UP;
    fstore(batch->upper + i, upper);
    __builtin_prefetch(batch->slots + i + to_next);
    __builtin_prefetch(batch->upper + i + to_next);
    for (fc_index g = 0; g < a->centres.groups; g++) {
        float *bound = batch->lower + g * batch->capacity + i;
        __builtin_prefetch(bound + to_next);
        const fvec lower = (fload(bound) - a->centres.group_drifts[g]) * ROUND_DOWN;
        fstore(bound, lower);
        nearest = flesser(lower, nearest);
    }
    const uint64_t real_rows = (UINT64_C(1) << fc_min(batch->count - i, FLOAT_LANES)) - 1;
    return fbits_at_most(nearest, upper) & real_rows;
}

// An active row searches each group whose bound has failed, and its own.
FC_INLINE void mark_groups(const fc_assignment *a, fc_index i, uint64_t active) {
    const fmask slots = load_ints(a->batch.slots + i);
    const fvec upper = fload(a->batch.upper + i);
    store_ints(a->scratch.old_slots + i, slots);
    fstore(a->scratch.norms + i, fsplat(0));
    wanted(a, a->centres.groups)[i / 64] |= active << i % 64;
    for (int32_t g = 0; g < a->centres.groups; g++) {
        fvec lower = fload(a->batch.lower + g * a->batch.capacity + i);
        lower = fchoose(slots >> a->centres.shift == g, fsplat(0), lower);
        wanted(a, g)[i / 64] |= (active & fbits_at_most(lower, upper)) << i % 64;
        fstore(least_of(a, g, i), fsplat(INFINITY));
    }
}

static fc_workload prune(const fc_assignment *original) {
    const fc_assignment a = *original;
    const fc_index capacity = a.batch.capacity, groups = a.centres.groups;
    if (a.batch.is_new) {
        memset(a.batch.slots, 0, (size_t)capacity * sizeof(int32_t));
        memset(a.batch.lower, 0, (size_t)(groups * capacity) * sizeof(float));
        for (fc_index i = 0; i < capacity; i++)
            a.batch.upper[i] = INFINITY;
    }
    memset(a.scratch.wanted, 0, (size_t)((groups + 1) * capacity / 8));
    for (fc_index i = 0; i < a.batch.count; i += FLOAT_LANES)
        mark_groups(&a, i, loosen_bounds(&a, i));
    fc_workload work = {.rows = list_bits(wanted(&a, groups), capacity, a.scratch.active)};
    for (const uint64_t *word = wanted(&a, 0); word < wanted(&a, groups); word++)
        work.pairs += __builtin_popcountll(*word) * group_size(&a);
    return work;
}

// Compiles a stage that reads the rows for each dtype.
FC_INLINE void read_rows(void (*stage)(const fc_assignment *, fc_index), fc_assignment a,
                         fc_index count) {
    a.centres.format.d = a.x.d;
    if (a.x.dtype == FC_FLOAT32) {
        stage(&a, count);
    } else {
        a.x.dtype = FC_FLOAT64;
        stage(&a, count);
    }
}

// Out of line, so that each has all the registers.
static __attribute__((noinline)) void copy_active(const fc_assignment *a, fc_index count) {
    read_rows(copy_active_rows, *a, count);
}

static __attribute__((noinline)) void score_along(const fc_assignment *a, fc_index count) {
    read_rows(score_long_rows, *a, count);
}

// The loops over a group are compiled for groups of one panel, of two, and of more.
enum { PANEL_SHIFT = FLOAT_LANES == 16 ? 4 : FLOAT_LANES == 8 ? 3 : 2 };

FC_INLINE void score_float_groups(fc_assignment a, int wide, int shift, fc_workload work,
                                  fc_range groups) {
    a.centres.shift = shift;
    const fc_index tiles =
        fc_chunks(work.pairs, TALL * wide * FLOAT_LANES) * fc_chunks(a.x.d, FC_FILTER_TERMS);
    prefetch_stream stream = next_batch(&a, work.rows, tiles);
    for (fc_index g = groups.begin; g < groups.end; g++)
        score_group(&a, wide, g, &stream);
}

static void score_floats(const fc_assignment *a, fc_workload work, fc_range groups) {
    if (groups.begin == 0)
        copy_active(a, work.rows);
    if (a->centres.shift == PANEL_SHIFT)
        score_float_groups(*a, 1, PANEL_SHIFT, work, groups);
    else if (a->centres.shift == PANEL_SHIFT + 1)
        score_float_groups(*a, 2, PANEL_SHIFT + 1, work, groups);
    else
        score_float_groups(*a, 2, a->centres.shift, work, groups);
}

static void score(const fc_assignment *a, fc_precision precision, fc_workload work,
                  fc_range groups) {
    if (precision == FC_BYTE_COPY)
        for (fc_index g = groups.begin; g < groups.end; g++)
            score_byte_group(a, g);
    else if (a->centres.is_along_rows)
        score_along(a, work.rows);
    else
        score_floats(a, work, groups);
}

FC_INLINE void label_float_groups(const fc_assignment *original, int wide, int shift,
                                  fc_index count) {
    fc_assignment a = *original;
    a.centres.shift = shift;
    label_rows(&a, wide, original, count);
}

static bool label_by_floats(const fc_assignment *original, fc_workload work) {
    const fc_assignment a = *original;
    if (!set_limits(&a))
        return false;
    if (a.centres.shift == PANEL_SHIFT)
        label_float_groups(original, 1, PANEL_SHIFT, work.rows);
    else if (a.centres.shift == PANEL_SHIFT + 1)
        label_float_groups(original, 2, PANEL_SHIFT + 1, work.rows);
    else
        label_float_groups(original, 2, a.centres.shift, work.rows);
    return true;
}

static fc_index label_by_bytes(const fc_assignment *original, fc_workload work) {
    const fc_assignment a = *original;
    float *best = a.scratch.limits; // which only the float32 filter needs
    for (fc_index i = 0; i < a.batch.count; i += FLOAT_LANES)
        fstore(best + i, compare_groups(&a, i));
    fc_index undecided = 0;
    for (fc_index at = 0; at < work.rows; at++) {
        const int32_t i = a.scratch.active[at];
        if (!(fabsf(best[i]) < FLT_MAX))
            return FC_NONE;
        a.scratch.list[undecided] = i;
        undecided += !label_by_bounds(&a, i, best[i]);
    }
    return undecided;
}

FC_INLINE fc_index measure_rows(const fc_assignment *a, fc_index count, fc_index most) {
    fc_index measured = 0;
    for (fc_index at = 0; at < count && measured <= most; at++) {
        prefetch_row(&a->x, a->scratch.list[fc_min(at + 2, count - 1)]);
        measured += label_by_measuring(a, a->scratch.list[at]);
    }
    return measured;
}

static fc_index measure_listed(const fc_assignment *original, fc_index count, fc_index most) {
    fc_assignment a = *original;
    if (a.x.dtype == FC_FLOAT32)
        return measure_rows(&a, count, most);
    a.x.dtype = FC_FLOAT64;
    return measure_rows(&a, count, most);
}

static void renew_lower_bounds(const fc_assignment *original, fc_precision precision) {
    const fc_assignment a = *original;
    for (fc_index i = 0; i < a.batch.count; i += FLOAT_LANES) {
        const fvec norms = fload(a.scratch.norms + i);
        for (fc_index g = 0; g < a.centres.groups; g++) {
            float *bound = a.batch.lower + g * a.batch.capacity + i;
            const fvec least = fload(least_of(&a, g, i));
            const fvec lower = precision == FC_FLOAT_COPY ? least_distance(&a, least, norms)
                                                          : root_below(least);
            fstore(bound, fchoose(least < INFINITY, lower, fload(bound)));
        }
    }
}

static fc_index list_moves(const fc_assignment *original) {
    const fc_assignment a = *original;
    fc_index moved = 0;
    for (int32_t i = 0; i < a.batch.count; i += FLOAT_LANES) {
        const fmask stayed = load_ints(a.batch.slots + i) == load_ints(a.scratch.old_slots + i);
        // As a float, a mask that is set is NaN, and one that is clear is 0.
        const unsigned movers = fbits_at_most((fvec)stayed, fsplat(0));
        moved += list_lanes(a.scratch.list + moved, movers, i);
    }
    moved = a.batch.is_new ? a.batch.count : moved;
    for (fc_index m = 0; m < moved; m++) {
        const fc_index i = a.batch.is_new ? m : a.scratch.list[m];
        const int32_t from =
            a.batch.is_new ? FC_NONE : a.centres.in_slot[a.scratch.old_slots[i]];
        a.scratch.moves[m] = (fc_move){i, from, a.centres.in_slot[a.batch.slots[i]]};
    }
    return moved;
}

FC_KERNEL_TABLE(assign) = {
    FLOAT_LANES,    prune,          label_short_rows,   score,     label_by_floats,
    label_by_bytes, measure_listed, renew_lower_bounds, list_moves};
