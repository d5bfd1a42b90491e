// With few centres and columns, to measure every distance costs less than to rule any out; with
// few rows, less than to prepare the filter. Ties go to the lowest centre.
#include "kernels/exhaustive.h"

#include "kernels/gaps.h"

typedef int32_t narrow_ints __attribute__((vector_size(VECTOR_BYTES / 2)));

typedef struct {
    fc_targets centres;
    fc_batch batch;
    fc_move *moves;
    fc_index *moved;
} search;

// Centres are numbered in doubles. As the numbers rise, the last to improve is the greatest.
typedef struct {
    vec least, nearest, centre;
} contest;

FC_INLINE void compete(void *state, fc_index target, vec gaps) {
    (void)target;
    contest *c = state;
    c->nearest = greater(keep(gaps < c->least, c->centre), c->nearest);
    c->least = lesser(gaps, c->least);
    c->centre += 1;
}

FC_INLINE void search_batch(const fc_sample *x, const void *arguments) {
    const search s = *(const search *)arguments;
    const fc_row_list rows = fc_row_list_of(s.batch.rows);
    fc_index moved = 0;
    unsigned measured = ALL_LANES;
    for (fc_index at = 0; at < rows.count; at += LANES) {
        contest c = {splat(INFINITY), splat(0), splat(0)};
        for (fc_index first = 0; first < s.centres.count; first += MOST_TARGETS) {
            const fc_targets some = {s.centres.values + first * x->d,
                                     fc_min(s.centres.count - first, MOST_TARGETS)};
            gap_tile(x, rows, at, some, compete, &c);
        }
        measured &= bits_below(c.least, splat(INFINITY));

        narrow_ints old = (int32_t)FC_NONE + (narrow_ints){0};
        if (!s.batch.is_new)
            memcpy(&old, s.batch.slots + at, sizeof old);
        const narrow_ints new = __builtin_convertvector(c.nearest, narrow_ints);
        memcpy(s.batch.slots + at, &new, sizeof new);
        if (!s.moves)
            continue;
        const vec change = c.nearest - __builtin_convertvector(old, vec);
        unsigned bits = bits_below(splat(0), absolute(change));
        for (bits &= (1u << fc_min(rows.count - at, LANES)) - 1; bits; bits &= bits - 1) {
            const int r = first_bit(bits);
            s.moves[moved++] = (fc_move){rows.first + at + r, old[r], new[r]};
        }
    }
    *s.moved = measured == ALL_LANES ? moved : FC_NONE;
}

static fc_index assign(const fc_sample *x, const fc_centres *centres, const fc_batch *batch,
                       const fc_assign_scratch *scratch) {
    fc_index moved;
    for_shape(search_batch, x,
              &(search){{centres->exact, centres->k}, *batch, scratch->moves, &moved});
    return moved;
}

FC_KERNEL_TABLE(exhaustive) = {assign};
