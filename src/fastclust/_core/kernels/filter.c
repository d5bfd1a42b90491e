#include "kernels/filter.h"

#include "kernels/insertion.h"
#include "kernels/lower_bound.h"

enum { WIDTH = DOT_WIDE * FLOAT_LANES, PARTIAL_SUMS = 32 };

_Static_assert((int)FC_FILTER_ROWS <= DOT_TALL && FC_FILTER_COLUMNS % WIDTH == 0,
               "a tile must be made of whole blocks of registers");

// The columns from `first` on that are in another component than the row, and whose core
// distance is within a limit.
FC_INLINE uint64_t eligible_columns(const fc_filter_tile *tile, int row, int first) {
    const fc_filter_row r = *tile->rows[row];
    const fc_filter_columns c = tile->columns;
    uint64_t bits = 0;
    UNROLL
    for (int v = 0; v < DOT_WIDE; v++) {
        const int at = first + v * FLOAT_LANES;
        fmask components;
        memcpy(&components, c.component + at, sizeof components);
        const fvec core = fgreater(fload(c.core + at), fsplat(r.core));
        const fvec least = fchoose(components == r.component, fsplat(NAN), core);
        const fvec limit = fgreater(fload(c.limit + at), fsplat(*r.limit));
        bits |= (uint64_t)fbits_at_most(least, limit) << v * FLOAT_LANES;
    }
    return bits;
}

// `tall` rows, of which the last may be repeats, against WIDTH columns from `first`.
FC_INLINE int pass_block(fc_precision precision, int tall, const fc_filter_tile *tile,
                         int first, fc_passing_pair *candidates) {
    const fc_filter_columns c = tile->columns;
    const fc_index panel_size = fc_panel_size(precision, tile->d, FLOAT_LANES);
    const fc_copy *rows[DOT_TALL];
    const void *panels[DOT_WIDE];
    UNROLL
    for (int i = 0; i < tall; i++)
        rows[i] = tile->rows[fc_min(i, tile->n_rows - 1)]->copy;
    UNROLL
    for (int v = 0; v < DOT_WIDE; v++)
        panels[v] = c.panels + (first / FLOAT_LANES + v) * panel_size;
    fvec bounds[DOT_TALL][DOT_WIDE];
    lower_bound_tile(precision, tall, DOT_WIDE, rows, panels, tile->d, bounds);

    // Pairs pass seldom and at random, so they are gathered into bits before any branch.
    float numerators[DOT_TALL][WIDTH];
    uint64_t passed[DOT_TALL];
    unsigned busy_rows = 0;
    UNROLL
    for (int i = 0; i < tall; i++) {
        const fc_filter_row *r = tile->rows[fc_min(i, tile->n_rows - 1)];
        passed[i] = 0;
        UNROLL
        for (int v = 0; v < DOT_WIDE; v++) {
            const int at = first + v * FLOAT_LANES;
            const fvec variance =
                fgreater(fsplat(tile->least_variance), fload(c.variance + at));
            const fvec numerator = bounds[i][v] + (variance + r->variance);
            const fvec limit = fgreater(fload(c.limit + at), fsplat(*r->limit));
            const fvec weights = fload(c.inverse_weight + at) + r->inverse_weight;
            fstore(numerators[i] + v * FLOAT_LANES, numerator);
            passed[i] |= (uint64_t)fbits_at_most(numerator, limit * weights) << v * FLOAT_LANES;
        }
        busy_rows |= (unsigned)(passed[i] != 0) << i;
    }

    int count = 0;
    for (busy_rows &= (1u << tile->n_rows) - 1; busy_rows; busy_rows &= busy_rows - 1) {
        const int i = first_bit(busy_rows);
        uint64_t bits = passed[i];
        if (c.component)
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

// Each vector of the list takes all the entries in turn, and so is read and written once.
FC_INLINE void insert_each(double *list, int length, const double *entries, int count,
                           double limit) {
    vec before[FC_BUNDLE] = {0}; // the previous vector, as each entry found it
    for (int at = 0; at < length; at += LANES) {
        vec places = load(list + at);
        UNROLL
        for (int k = 0; k < count; k++) {
            const vec old = places;
            places = with_entry(before[k], old, entries[k]);
            before[k] = old;
        }
        store(list + at, places);
        if (before[count - 1][LANES - 1] > limit) // the least of what would be carried on
            return;
    }
}

static void insert(double *list, int length, double entry, double limit) {
    insert_each(list, length, &entry, 1, limit);
}

static void insert_bundle(double *list, int length, const double entries[FC_BUNDLE],
                          double limit) {
    insert_each(list, length, entries, FC_BUNDLE, limit);
}

// Up to `count` lanes of x - y, from feature k on.
FC_INLINE vec step_between(fc_centroid x, fc_centroid y, const double *scales, fc_index k,
                           fc_index count) {
    vec step = load_some_reals(x.anchor, x.dtype == FC_FLOAT32, k, count) -
               load_some_reals(y.anchor, y.dtype == FC_FLOAT32, k, count);
    if (x.offset || y.offset)
        step += (x.offset ? load_some(x.offset + k, count, 0) : splat(0)) -
                (y.offset ? load_some(y.offset + k, count, 0) : splat(0));
    return scales ? step * load_some(scales + k, count, 0) : step;
}

static void subtract(fc_centroid x, fc_centroid y, const double *scales, fc_index d,
                     double *out) {
    for (fc_index k = 0; k < d; k += LANES)
        store_some(out + k, d - k, step_between(x, y, scales, k, d - k));
}

// Feature k goes to partial sum k mod PARTIAL_SUMS, whatever the width of a vector.
FC_INLINE void add_squares(fc_centroid x, fc_centroid y, const double *scales, fc_index first,
                           fc_index count, vec *sums) {
    UNROLL
    for (int v = 0; v < PARTIAL_SUMS / LANES; v++) {
        const fc_index left = count - v * LANES;
        if (left <= 0)
            break;
        const vec step = step_between(x, y, scales, first + v * LANES, left);
        sums[v] += step * step;
    }
}

FC_INLINE double sum_of_squares(fc_centroid x, fc_centroid y, const double *scales,
                                fc_index d) {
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

FC_INLINE fc_centroid as_dtype(const fc_centroid *x, fc_dtype dtype) {
    return (fc_centroid){x->anchor, x->offset, dtype};
}

// Anchors of one dtype get loops of their own, with fewer branches.
static double squared_distance(const fc_centroid *x, const fc_centroid *y, const double *scales,
                               fc_index d) {
    if (x->dtype != y->dtype)
        return sum_of_squares(*x, *y, scales, d);
    if (x->dtype == FC_FLOAT32)
        return sum_of_squares(as_dtype(x, FC_FLOAT32), as_dtype(y, FC_FLOAT32), scales, d);
    return sum_of_squares(as_dtype(x, FC_FLOAT64), as_dtype(y, FC_FLOAT64), scales, d);
}

FC_KERNEL_TABLE(filter) = {pass, insert, insert_bundle, subtract, squared_distance};
