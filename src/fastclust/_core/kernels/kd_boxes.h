// Fitting the bounding boxes of kd_walk.h.
#pragma once

#include "kernels/kd_walk.h"
#include "kernels/simd.h"

enum { PER_LEAF = FC_LEAF / LANES, PER_GROUP = FC_FAN / LANES }; // vectors

FC_INLINE double *group_at(const fc_kd_nodes *t, fc_index d, fc_index level, fc_index group) {
    return t->groups[level] + group * fc_group_size(d);
}

FC_INLINE double least_of_vectors(const vec *values, int count) {
    vec least = values[0];
    UNROLL
    for (int v = 1; v < count; v++)
        least = lesser(values[v], least);
    return least_lane(least);
}

// The least of `count` values, each times the sign.
FC_INLINE double least_signed(const double *values, int count, double sign) {
    vec least = splat(INFINITY);
    UNROLL
    for (int at = 0; at < count; at += LANES)
        least = lesser(sign * load(values + at), least);
    return least_lane(least);
}

static void fit_leaf_edges(const fc_kd_nodes *t, fc_index first, double *box) {
    for (fc_index k = 0; k < t->d; k++) {
        vec low = splat(INFINITY);
        vec high = -low;
        UNROLL
        for (fc_index at = 0; at < FC_LEAF; at += LANES) {
            const fc_index place = first * t->d + k * FC_LEAF + at;
            vec x = load(t->anchors + place);
            vec error = {0}; // of adding the offset
            if (t->offsets) {
                const vec offset = load(t->offsets + place);
                x = choose(load(t->variance + first + at) < INFINITY, x + offset, splat(NAN));
                error = keep(offset != 0, 0x1p-51 * absolute(x));
            }
            low = lesser(x - error, low);
            high = greater(x + error, high);
        }
        box[2 * k * FC_FAN] = least_lane(low);
        box[(2 * k + 1) * FC_FAN] = greatest_lane(high);
    }
}

static void fit_leaf_terms(const fc_kd_nodes *t, fc_index first, double *terms) {
    if (t->offsets) {
        terms[0] = least_signed(t->variance + first, FC_LEAF, 1);
        terms[FC_FAN] = -least_signed(t->inverse_weight + first, FC_LEAF, -1);
    } else if (t->component) {
        fc_index differences = 0;
        for (int i = 0; i < FC_LEAF; i++)
            differences |= t->component[first + i] ^ t->component[first];
        terms[0] = t->core ? least_signed(t->core + first, FC_LEAF, 1) : 0;
        terms[FC_FAN] = differences ? -1 : (double)t->component[first];
    }
}

// Even rows take the least of the group below, and odd rows the greatest.
static void fit_branch(const fc_kd_nodes *t, const double *group, fc_range rows, double *box) {
    for (fc_index r = rows.begin; r < rows.end; r += 2) {
        box[r * FC_FAN] = least_signed(group + r * FC_FAN, FC_FAN, 1);
        box[(r + 1) * FC_FAN] = -least_signed(group + (r + 1) * FC_FAN, FC_FAN, -1);
    }
    const fc_index last = (2 * t->d + 1) * FC_FAN;
    if (t->component && least_signed(group + last, FC_FAN, 1) != box[last])
        box[last] = -1;
}

static void empty_box(fc_index d, double *box) {
    for (fc_index r = 0; r <= 2 * d; r++)
        box[r * FC_FAN] = r % 2 == 0 ? INFINITY : -INFINITY;
    box[(2 * d + 1) * FC_FAN] = 0;
}

static void fit(const fc_kd_nodes *t, fc_index level, fc_range boxes, fc_index filled,
                bool edges) {
    const fc_index d = t->d;
    const bool has_terms = t->offsets || t->component;
    const fc_range rows = {edges ? 0 : 2 * d, has_terms ? 2 * d + 2 : 2 * d};
    for (fc_index b = boxes.begin; b < boxes.end; b++) {
        double *box = group_at(t, d, level, b / FC_FAN) + b % FC_FAN;
        if (b >= filled) {
            empty_box(d, box);
        } else if (level > 0) {
            fit_branch(t, group_at(t, d, level - 1, b), rows, box);
        } else {
            if (edges)
                fit_leaf_edges(t, b * FC_LEAF, box);
            fit_leaf_terms(t, b * FC_LEAF, box + 2 * d * FC_FAN);
        }
    }
}
