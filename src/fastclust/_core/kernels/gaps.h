// Squared distances from rows to a few points, as fc_defining_gap() has them. Each lane holds a
// row, so that none is idle however few the points and the columns are.
#pragma once

#include "kernels/features.h"

FC_INLINE fc_index row_at(fc_row_list rows, fc_index at) {
    return rows.first + (rows.offsets ? rows.offsets[at] : at);
}

enum { MOST_TARGETS = 32 };

// Lane r of `gaps` is for the tile's row r, or past the end of the list, for some other row.
typedef void gap_user(void *state, fc_index target, vec gaps);

// Adds to the sums of the columns before `first`. The last columns' sums go to the user.
FC_INLINE void add_columns(const fc_sample *x, fc_row_list rows, fc_index at, fc_index first,
                           fc_targets points, vec *gaps, gap_user *use, void *state) {
    const fc_index ahead = x->d <= 64 ? FC_LIST_PADDING - FC_STRANDS : FC_STRANDS; // rows
    vec columns[LANES];
    if (__builtin_expect(row_at(rows, at + LANES - 1) * x->d + first + LANES <= x->n * x->d,
                         1)) {
        UNROLL
        for (int r = 0; r < LANES; r++) {
            columns[r] = load_values(x, row_at(rows, at + r) * x->d + first);
            const fc_index coming = row_at(rows, at + r + ahead) * x->d;
            if (x->d > FEW_COLUMNS)
                prefetch_value(x, coming + first);
            if (use && rows.offsets) // the row may straddle one more cache line
                prefetch_value(x, coming + x->d - 1);
        }
    } else {
        vec last[LANES];
        for (int r = 0; r < LANES; r++)
            last[r] = load_features(x, fc_min(row_at(rows, at + r), x->n - 1), first, 0);
        memcpy(columns, last, sizeof last);
    }
    transpose(columns);
    for (fc_index t = 0; t < points.count; t++) {
        vec sum = first ? gaps[t] : splat(-0.0); // to add -0 takes no instruction
        UNROLL
        for (int j = 0; j < LANES; j++) {
            if (use && first + j >= x->d)
                break;
            vec value = splat(points.values[t * x->d + first + j]);
            vec gap = j % 4 == 3 ? difference(columns[j], value) : columns[j] - value;
            sum += gap * gap;
        }
        if (use)
            use(state, t, sum);
        else
            gaps[t] = sum;
    }
}

// Measures from the LANES listed rows at `at` to each of up to MOST_TARGETS points, in order.
FC_INLINE void gap_tile(const fc_sample *x, fc_row_list rows, fc_index at, fc_targets points,
                        gap_user *use, void *state) {
    vec gaps[MOST_TARGETS];
    fc_index first = 0;
    for (; first + LANES < x->d; first += LANES)
        add_columns(x, rows, at, first, points, gaps, NULL, NULL);
    add_columns(x, rows, at, first, points, gaps, use, state);
}
