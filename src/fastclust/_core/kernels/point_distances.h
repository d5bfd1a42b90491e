// Squared distances from rows to a few points, with the bits of fc_ordered_distance(). Each
// lane holds a row, so that none is idle however few the points and the columns are.
#pragma once

#include "kernels/row_loads.h"

enum { MOST_TARGETS = 32 };

// Lane r of `distances` is for the tile's row r, or past the end of the list, for some other
// row.
typedef void distance_user(void *state, fc_index target, vec distances);

// columns[j] = column first + j of the LANES listed rows from `at`. Also fetches later rows.
FC_INLINE void load_tile(const fc_rows *x, fc_row_list rows, fc_index at, fc_index first,
                         bool is_last, vec columns[LANES]) {
    const fc_index ahead = x->d <= 64 ? FC_LIST_PADDING - FC_ACCUMULATORS : FC_ACCUMULATORS;
    const fc_index end = fc_listed_row(rows, at + LANES - 1) * x->d + first + LANES;
    if (__builtin_expect(end <= x->n * x->d, 1)) {
        UNROLL
        for (int r = 0; r < LANES; r++) {
            columns[r] = load_values(x, fc_listed_row(rows, at + r) * x->d + first);
            const fc_index later = fc_listed_row(rows, at + r + ahead) * x->d;
            if (x->d > FEW_COLUMNS)
                prefetch_value(x, later + first);
            if (is_last && rows.listed) // the row may straddle one more cache line
                prefetch_value(x, later + x->d - 1);
        }
    } else {
        vec last[LANES];
        for (int r = 0; r < LANES; r++)
            last[r] = load_columns(x, fc_min(fc_listed_row(rows, at + r), x->n - 1), first, 0);
        memcpy(columns, last, sizeof last);
    }
    transpose(columns);
}

// Adds LANES columns to the sums of those before `first`. With the last columns, `use` is given
// and takes the totals.
FC_INLINE void add_columns(const fc_rows *x, fc_row_list rows, fc_index at, fc_index first,
                           fc_targets points, vec *sums, distance_user *use, void *state) {
    vec columns[LANES];
    load_tile(x, rows, at, first, use != NULL, columns);
    for (fc_index t = 0; t < points.count; t++) {
        vec sum = first ? sums[t] : splat(-0.0); // to add -0 takes no instruction
        UNROLL
        for (int j = 0; j < LANES; j++) {
            if (use && first + j >= x->d)
                break;
            const vec value = splat(points.values[t * x->d + first + j]);
            const vec step = j % 4 == 3 ? difference(columns[j], value) : columns[j] - value;
            sum += step * step;
        }
        if (use)
            use(state, t, sum);
        else
            sums[t] = sum;
    }
}

// Measures from the LANES listed rows at `at` to each of up to MOST_TARGETS points, in order.
FC_INLINE void distance_tile(const fc_rows *x, fc_row_list rows, fc_index at, fc_targets points,
                             distance_user *use, void *state) {
    vec sums[MOST_TARGETS];
    fc_index first = 0;
    for (; first + LANES < x->d; first += LANES)
        add_columns(x, rows, at, first, points, sums, NULL, NULL);
    add_columns(x, rows, at, first, points, sums, use, state);
}
