// Scaling a row to unit length, for cosine and correlation.
//
// Sums keep eight partial sums, whatever the vector width, so that every instruction set gives
// the same bits. Column k goes to partial sum k % 8, and the last d % 8 are added at the end.
#pragma once

#include "base/rows.h"
#include "base/safe_scale.h"
#include "kernels/simd.h"

enum { PARTIAL_SUMS = 8 };

FC_INLINE double add_partial_sums(const double s[PARTIAL_SUMS]) {
    return ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
}

// The sum of w x^degree, for a degree of 1 or 2.
FC_INLINE double moment(const double *row, const double *weights, fc_index d, int degree) {
    vec sums[PARTIAL_SUMS / LANES] = {{0}};
    fc_index k = 0;
    for (; k + PARTIAL_SUMS <= d; k += PARTIAL_SUMS) {
        UNROLL
        for (int v = 0; v < PARTIAL_SUMS / LANES; v++) {
            vec x = load(row + k + v * LANES);
            x = degree == 2 ? x * x : x;
            sums[v] += weights ? x * load(weights + k + v * LANES) : x;
        }
    }
    double partial[PARTIAL_SUMS];
    memcpy(partial, sums, sizeof partial);
    double sum = k > 0 ? add_partial_sums(partial) : 0;
    for (; k < d; k++)
        sum += (degree == 2 ? row[k] * row[k] : row[k]) * (weights ? weights[k] : 1);
    return sum;
}

// A factor that keeps the squares of a row in range, with room left for weights.
FC_INLINE double scale_for(const double *row, fc_index d) {
    vec largest = {0};
    for (fc_index k = 0; k < d; k += LANES)
        largest = greater(absolute(load_some(row + k, d - k, 0)), largest);
    const double size = greatest_lane(largest);
    return fc_safe_scale(size * size);
}

// A column of weight 0 must not set the scale. It still passes on NaN, and makes it of
// infinity.
FC_INLINE double unless_ignored(double value, double weight) {
    return weight == 0 ? value * 0 : value;
}

static inline void unit_row(const double *row, fc_index d, const double *weights, bool centre,
                            double *out) {
    if (weights) {
        for (fc_index k = 0; k < d; k++)
            out[k] = unless_ignored(row[k], weights[k]);
        row = out;
    }
    const double scale = scale_for(row, d);

    // Starting from one of its own entries makes a constant row exactly zero.
    fc_index first = 0;
    while (weights && first < d - 1 && weights[first] == 0)
        first++;
    const double origin = centre && d > 0 ? row[first] * scale : 0;
    for (fc_index k = 0; k < d; k++)
        out[k] = row[k] * scale - origin;
    if (centre) {
        const double total = weights ? moment(weights, NULL, d, 1) : (double)d;
        const double mean = moment(out, weights, d, 1) / total;
        for (fc_index k = 0; k < d; k++)
            out[k] -= mean;
    }
    if (weights)
        for (fc_index k = 0; k < d; k++)
            out[k] *= sqrt(weights[k]);
    const double length = sqrt(moment(out, NULL, d, 2));
    for (fc_index k = 0; k < d; k++)
        out[k] /= length;
}

static inline void unit_rows(const double *rows, fc_index n, fc_index d, const double *weights,
                             bool centre, double *out) {
    for (fc_index i = 0; i < n; i++) {
        const double *row = rows + i * d;
        double *unit = out + i * d;
        // Most rows need no centring or rescaling, which their plain sum of squares shows.
        const double squares = centre || weights ? 0 : moment(row, NULL, d, 2);
        if (isnan(squares) || fc_safe_scale(squares) != 1) {
            unit_row(row, d, weights, centre, unit);
            continue;
        }
        const double length = sqrt(squares);
        for (fc_index k = 0; k < d; k += LANES)
            store_some(unit + k, d - k, load_some(row + k, d - k, 0) / length);
    }
}

static inline void sparse_unit_row(fc_sparse_row row, fc_index d, const double *weights,
                                   double *out) {
    for (fc_index e = 0; e < row.count; e++)
        out[e] = unless_ignored(row.values[e], weights ? weights[row.columns[e]] : 1);
    const double scale = scale_for(out, row.count);
    for (fc_index e = 0; e < row.count; e++)
        out[e] = out[e] * scale * (weights ? sqrt(weights[row.columns[e]]) : 1);

    double partial[PARTIAL_SUMS] = {0};
    fc_index e = 0;
    for (; e < row.count && row.columns[e] < d - d % PARTIAL_SUMS; e++)
        partial[row.columns[e] % PARTIAL_SUMS] += out[e] * out[e];
    double squares = add_partial_sums(partial);
    for (; e < row.count; e++)
        squares += out[e] * out[e];

    const double length = squares < INFINITY ? sqrt(squares) : NAN;
    for (e = 0; e < row.count; e++)
        out[e] /= length;
}
