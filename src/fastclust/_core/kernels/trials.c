#include "kernels/trials.h"

#include "kernels/gaps.h"

_Static_assert((int)FC_MAX_TRIALS <= MOST_TARGETS, "a tile takes every candidate");

typedef uint32_t narrow_bits __attribute__((vector_size(VECTOR_BYTES / 2)));

typedef struct {
    fc_row_list rows;
    fc_targets candidates;
    const double *closest;
    double *out;
    uint32_t *closer;
} trial;

// The values of LANES listed rows, and 0 past the end of the list.
FC_INLINE vec load_listed(const double *by_row, fc_row_list rows, fc_index at) {
    if (!rows.offsets)
        return load_some(by_row + rows.first + at, rows.count - at, 0);
    vec v;
    UNROLL
    for (int r = 0; r < LANES; r++)
        v[r] = by_row[row_at(rows, at + r)];
    return keep(lane_numbers() < rows.count - at, v);
}

FC_INLINE void keep_least(void *least, fc_index candidate, vec gaps) {
    (void)candidate;
    *(vec *)least = lesser(gaps, *(vec *)least); // so a NaN leaves it infinite
}

FC_INLINE void find_nearest(const fc_sample *x, const void *arguments) {
    const trial t = *(const trial *)arguments;
    for (fc_index at = 0; at < t.rows.count; at += LANES) {
        vec least =
            t.closest ? load_some(t.closest + at, t.rows.count - at, 0) : splat(INFINITY);
        gap_tile(x, t.rows, at, t.candidates, keep_least, &least);
        store_some(t.out + at, t.rows.count - at, least);
    }
}

typedef struct {
    vec old, weights, *costs;
    ivec closer;
} tally;

FC_INLINE void add_cost(void *state, fc_index candidate, vec gaps) {
    tally *t = state;
    t->costs[candidate * STRAND_VECTORS] += lesser(gaps, t->old) * t->weights;
    t->closer |= (gaps < t->old) & (INT64_C(1) << candidate);
}

FC_INLINE void add_costs(const fc_sample *x, const void *arguments) {
    const trial t = *(const trial *)arguments;
    vec costs[FC_MAX_TRIALS * STRAND_VECTORS];
    memset(costs, 0, (size_t)t.candidates.count * FC_STRANDS * sizeof(double));
    for (fc_index at = 0; at < t.rows.count; at += LANES) {
        tally tile = {load_listed(t.closest, t.rows, at),
                      x->weights ? load_listed(x->weights, t.rows, at) : splat(1),
                      costs + at / LANES % STRAND_VECTORS, isplat(0)};
        gap_tile(x, t.rows, at, t.candidates, add_cost, &tile);
        narrow_bits bits = __builtin_convertvector(tile.closer, narrow_bits);
        if (t.rows.offsets)
            memcpy(t.closer + at, &bits, sizeof bits);
    }
    for (fc_index c = 0; c < t.candidates.count; c++)
        t.out[c] = add_strands(costs + c * STRAND_VECTORS);
}

FC_INLINE void run_trial(row_loop *loop, const fc_sample *x, trial t) {
    if (t.rows.offsets)
        for_precision(loop, x, x->d, &t);
    else
        for_shape(loop, x, &t);
}

static void nearest(const fc_sample *x, fc_row_list rows, fc_targets candidates,
                    bool lower_only, double *out) {
    run_trial(find_nearest, x, (trial){rows, candidates, lower_only ? out : NULL, out, NULL});
}

static void costs(const fc_sample *x, fc_row_list rows, fc_targets candidates,
                  const double *closest, double *out, uint32_t *closer) {
    run_trial(add_costs, x, (trial){rows, candidates, closest, out, closer});
}

static double mass(const fc_sample *x, fc_range range, const double *closest) {
    const fc_row_list rows = fc_row_list_of(range);
    vec sums[STRAND_VECTORS] = {0};
    for (fc_index first = 0; first < rows.count; first += FC_STRANDS) {
        UNROLL
        for (int v = 0; v < STRAND_VECTORS; v++) {
            const fc_index at = fc_min(first + v * LANES, rows.count);
            vec term = closest ? load_listed(closest, rows, at)
                               : keep(lane_numbers() < rows.count - at, splat(1));
            sums[v] += x->weights ? term * load_listed(x->weights, rows, at) : term;
        }
    }
    return add_strands(sums);
}

FC_KERNEL_TABLE(trials) = {nearest, costs, mass};
