#include "kernels/filter.h"

#include "kernels/insertion.h"
#include "kernels/lower_bound.h"

enum { WIDTH = DOT_WIDE * FLOAT_LANES, PARTIAL_SUMS = 32 };

_Static_assert((int)FC_FILTER_ROWS <= DOT_TALL && FC_FILTER_COLUMNS % WIDTH == 0,
               "a tile must be made of whole blocks of registers");

// The columns from `first` on that are in another component than the row, and whose core
// distance is within a limit.
FC_INLINE uint64_t eligible_columns(const fc_filter_tile *tile, int row, int first) {
    const fc_filter_terms r = tile->row_terms;
    const fc_filter_terms c = tile->column_terms;
    uint64_t bits = 0;
    UNROLL
    for (int v = 0; v < DOT_WIDE; v++) {
        const int at = first + v * FLOAT_LANES;
        fmask components;
        memcpy(&components, c.component + at, sizeof components);
        const fvec core = fgreater(fload(c.core + at), fsplat(r.core[row]));
        const fvec least = fchoose(components == r.component[row], fsplat(NAN), core);
        const fvec limit = fgreater(fload(c.limit + at), fsplat(r.limit[row]));
        bits |= (uint64_t)fbits_at_most(least, limit) << v * FLOAT_LANES;
    }
    return bits;
}

// `tall` rows, of which the last may be repeats, against WIDTH columns from `first`.
FC_INLINE int pass_block(fc_precision precision, int tall, const fc_filter_tile *tile,
                         int first, fc_passing_pair *candidates) {
    const fc_filter_terms r = tile->row_terms;
    const fc_filter_terms c = tile->column_terms;
    const fc_index panel_size = fc_panel_size(precision, tile->d, FLOAT_LANES);
    const fc_copy *rows[DOT_TALL];
    const void *panels[DOT_WIDE];
    UNROLL
    for (int i = 0; i < tall; i++)
        rows[i] = tile->rows[fc_min(i, tile->n_rows - 1)];
    UNROLL
    for (int v = 0; v < DOT_WIDE; v++)
        panels[v] = tile->panels + (first / FLOAT_LANES + v) * panel_size;
    fvec bounds[DOT_TALL][DOT_WIDE];
    lower_bound_tile(precision, tall, DOT_WIDE, rows, panels, tile->d, bounds);

    // Pairs pass seldom and at random, so they are gathered into bits before any branch.
    float numerators[DOT_TALL][WIDTH];
    uint64_t passed[DOT_TALL];
    unsigned busy_rows = 0;
    UNROLL
    for (int i = 0; i < tall; i++) {
        passed[i] = 0;
        UNROLL
        for (int v = 0; v < DOT_WIDE; v++) {
            const int at = first + v * FLOAT_LANES;
            const fvec variance =
                fgreater(fsplat(tile->least_variance), fload(c.variance + at));
            const fvec numerator = bounds[i][v] + (variance + r.variance[i]);
            const fvec limit = fgreater(fload(c.limit + at), fsplat(r.limit[i]));
            const fvec weights = fload(c.inverse_weight + at) + r.inverse_weight[i];
            fstore(numerators[i] + v * FLOAT_LANES, numerator);
            passed[i] |= (uint64_t)fbits_at_most(numerator, limit * weights) << v * FLOAT_LANES;
        }
        busy_rows |= (unsigned)(passed[i] != 0) << i;
    }

    int count = 0;
    for (busy_rows &= (1u << tile->n_rows) - 1; busy_rows; busy_rows &= busy_rows - 1) {
        const int i = first_bit(busy_rows);
        uint64_t bits = passed[i];
        if (r.component)
            bits &= eligible_columns(tile, i, first);
        for (; bits; bits &= bits - 1) {
            const int column = __builtin_ctzll(bits);
            candidates[count++] = (fc_passing_pair){i, first + column, numerators[i][column]};
        }
    }
    return count;
}

FC_INLINE int pass_as(fc_precision precision, const fc_filter_tile *tile,
                      fc_passing_pair *candidates) {
    int count = 0;
    for (int first = 0; first < FC_FILTER_COLUMNS; first += WIDTH) {
        if (tile->n_rows == 1)
            count += pass_block(precision, 1, tile, first, candidates + count);
        else if (tile->n_rows <= 3)
            count += pass_block(precision, 3, tile, first, candidates + count);
        else
            count += pass_block(precision, FC_FILTER_ROWS, tile, first, candidates + count);
    }
    return count;
}

static int pass(const fc_filter_tile *tile, fc_passing_pair *candidates) {
    return tile->precision == FC_BYTE_COPY ? pass_as(FC_BYTE_COPY, tile, candidates)
                                           : pass_as(FC_FLOAT_COPY, tile, candidates);
}

static void insert(double *list, int length, double entry, double limit) {
    vec before = splat(0);
    for (int at = 0; at < length && before[LANES - 1] <= limit; at += LANES) {
        const vec old = load(list + at);
        store(list + at, with_entry(before, old, entry));
        before = old;
    }
}

// Feature k goes to partial sum k mod PARTIAL_SUMS, whatever the width of a vector.
FC_INLINE void add_squares(fc_centroid x, fc_centroid y, const double *scales, fc_index first,
                           fc_index count, vec *sums) {
    UNROLL
    for (int v = 0; v < PARTIAL_SUMS / LANES; v++) {
        const fc_index k = first + v * LANES;
        const fc_index left = count - v * LANES;
        if (left <= 0)
            break;
        vec step = load_some(x.anchor + k, left, 0) - load_some(y.anchor + k, left, 0);
        if (x.offset || y.offset)
            step += (x.offset ? load_some(x.offset + k, left, 0) : splat(0)) -
                    (y.offset ? load_some(y.offset + k, left, 0) : splat(0));
        if (scales)
            step *= load_some(scales + k, left, 0);
        sums[v] += step * step;
    }
}

static double squared_distance(fc_centroid x, fc_centroid y, const double *scales, fc_index d) {
    vec sums[PARTIAL_SUMS / LANES] = {0};
    fc_index first = 0;
    for (; first + PARTIAL_SUMS <= d; first += PARTIAL_SUMS)
        add_squares(x, y, scales, first, PARTIAL_SUMS, sums);
    add_squares(x, y, scales, first, d - first, sums);
    UNROLL
    for (int half = PARTIAL_SUMS / LANES / 2; half > 0; half /= 2) {
        UNROLL
        for (int v = 0; v < half; v++)
            sums[v] += sums[v + half];
    }
    double lanes[LANES];
    store(lanes, sums[0]);
    UNROLL
    for (int half = LANES / 2; half > 0; half /= 2) {
        UNROLL
        for (int lane = 0; lane < half; lane++)
            lanes[lane] += lanes[lane + half];
    }
    return lanes[0];
}

FC_KERNEL_TABLE(filter) = {pass, insert, squared_distance};
