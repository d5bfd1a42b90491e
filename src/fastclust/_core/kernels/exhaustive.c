// With few centres and columns, to measure every distance costs less than to rule any out; with
// few rows, less than to prepare the filter. Ties go to the lowest centre.
#include "kernels/exhaustive.h"

#include "kernels/point_distances.h"

typedef int32_t narrow_ints __attribute__((vector_size(VECTOR_BYTES / 2)));

typedef struct {
    fc_targets centres;
    fc_batch batch;
    fc_move *moves;
    fc_index *moved;
} search;

// By lane. Centres are numbered in doubles, so that they share the distances' masks.
typedef struct {
    vec least, nearest, next_centre;
} nearest_so_far;

// The numbers rise, so the last centre to come nearer is the greatest that did.
FC_INLINE void keep_nearest(void *state, fc_index target, vec distances) {
    (void)target;
    nearest_so_far *found = state;
    found->nearest =
        greater(keep(distances < found->least, found->next_centre), found->nearest);
    found->least = lesser(distances, found->least);
    found->next_centre += 1;
}

FC_INLINE void search_batch(const fc_rows *x, const void *arguments) {
    const search s = *(const search *)arguments;
    const fc_row_list rows = {.count = s.batch.count};
    fc_index moved = 0;
    unsigned finite = ALL_LANES;
    for (fc_index at = 0; at < rows.count; at += LANES) {
        nearest_so_far found = {splat(INFINITY), splat(0), splat(0)};
        for (fc_index first = 0; first < s.centres.count; first += MOST_TARGETS) {
            const fc_targets some = {s.centres.values + first * x->d,
                                     fc_min(s.centres.count - first, MOST_TARGETS)};
            distance_tile(x, rows, at, some, keep_nearest, &found);
        }
        finite &= bits_below(found.least, splat(INFINITY));

        narrow_ints old = (int32_t)FC_NONE + (narrow_ints){0};
        if (!s.batch.is_new)
            memcpy(&old, s.batch.slots + at, sizeof old);
        const narrow_ints new = __builtin_convertvector(found.nearest, narrow_ints);
        memcpy(s.batch.slots + at, &new, sizeof new);
        if (!s.moves)
            continue;
        const vec change = found.nearest - __builtin_convertvector(old, vec);
        const unsigned real_rows = (1u << fc_min(rows.count - at, LANES)) - 1;
        unsigned bits = bits_below(splat(0), absolute(change)) & real_rows;
        for (; bits; bits &= bits - 1) {
            const int r = first_bit(bits);
            s.moves[moved++] = (fc_move){at + r, old[r], new[r]};
        }
    }
    *s.moved = finite == ALL_LANES ? moved : FC_NONE;
}

static fc_index assign(const fc_assignment *a) {
    fc_index moved;
    const fc_targets centres = {a->centres.exact, a->centres.k};
    for_shape(search_batch, &a->x, &(search){centres, a->batch, a->scratch.moves, &moved});
    return moved;
}

FC_KERNEL_TABLE(exhaustive) = {assign};
