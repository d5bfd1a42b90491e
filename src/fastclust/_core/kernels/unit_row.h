// Scaling a row to unit length, for cosine and correlation.
#pragma once

#include "kernels/simd.h"

// Sums w x^degree in eight strands, whatever the vector width; a short row needs only one.
FC_INLINE double moment(const double *row, const double *weights, fc_index d, int degree) {
    vec sums[8 / LANES] = {{0}};
    fc_index k = 0;
    for (; k + 8 <= d; k += 8) {
        UNROLL
        for (int v = 0; v < 8 / LANES; v++) {
            vec x = load(row + k + v * LANES);
            x = degree == 2 ? x * x : x;
            sums[v] += weights ? x * load(weights + k + v * LANES) : x;
        }
    }
    double s[8], sum = 0;
    memcpy(s, sums, sizeof s);
    if (k > 0)
        sum = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
    for (; k < d; k++)
        sum += (degree == 2 ? row[k] * row[k] : row[k]) * (weights ? weights[k] : 1);
    return sum;
}

static void unit_row(const double *row, fc_index d, const double *weights, bool centre,
                     double *out) {
    vec largest = {0};
    for (fc_index k = 0; k < d; k += LANES)
        largest = greater(absolute(load_some(row + k, d - k, 0)), largest);
    double size = greatest_lane(largest);
    double scale = size > 0x1p200 ? 0x1p-600 : size < 0x1p-200 ? 0x1p600 : 1;

    // Starting from one of its own entries makes a constant row exactly zero.
    fc_index first = 0;
    while (weights && first < d - 1 && weights[first] == 0)
        first++;
    double origin = centre && d > 0 ? row[first] * scale : 0;
    for (fc_index k = 0; k < d; k++)
        out[k] = row[k] * scale - origin;
    if (centre) {
        double total = weights ? moment(weights, NULL, d, 1) : (double)d;
        double mean = moment(out, weights, d, 1) / total;
        for (fc_index k = 0; k < d; k++)
            out[k] -= mean;
    }
    if (weights)
        for (fc_index k = 0; k < d; k++)
            out[k] *= sqrt(weights[k]);
    double length = sqrt(moment(out, NULL, d, 2));
    for (fc_index k = 0; k < d; k++)
        out[k] /= length;
}

static void unit_rows(const double *rows, fc_index n, fc_index d, const double *weights,
                      bool centre, double *out) {
    for (fc_index i = 0; i < n; i++, rows += d, out += d) {
        // Most rows need no centring or rescaling, which their plain sum of squares shows.
        const double squares = centre || weights ? 0 : moment(rows, NULL, d, 2);
        if (!(squares > 0x1p-400 && squares < 0x1p400)) {
            unit_row(rows, d, weights, centre, out);
            continue;
        }
        const double length = sqrt(squares);
        for (fc_index k = 0; k < d; k += LANES)
            store_some(out + k, d - k, load_some(rows + k, d - k, 0) / length);
    }
}
