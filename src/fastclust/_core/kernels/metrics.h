// The formulas for numbers and mixed tables, as hooks for metric_loop.h. The order of
// operations is SciPy's wherever its bits are promised.
#pragma once

#include "kernels/elementary.h"
#include "kernels/metric_loop.h"

#define STEP(name) FC_INLINE void name(tally *t, feature f)
#define FINISH(name)                                                                           \
    FC_INLINE vec name(const tally *t, __attribute__((unused)) const fc_metric *metric)

FC_INLINE vec absolute_difference(feature f) { return absolute(difference(f.x, f.y)); }

FINISH(as_is) { return t->a; }
FINISH(as_sum) { return t->a * t->scale_up; }
FINISH(as_root) { return root(t->a * t->scale_up); }
FINISH(as_pth_root) { return power(t->a * t->scale_up, 1 / metric->p); }
FINISH(as_share) { return t->a / t->used; }
FINISH(as_ratio) { return t->a / t->b; }

STEP(add_product) { t->a += f.x * f.y; }
STEP(add_difference) { t->a += f.w * absolute_difference(f); }
STEP(add_mismatch) { t->a += keep(f.x != f.y, f.w); }
STEP(add_power) { t->a += f.w * power(absolute_difference(f), f.metric->p); }
STEP(take_largest_difference) { t->a = greater(keep(f.w > 0, absolute_difference(f)), t->a); }

STEP(add_square) {
    vec delta = difference(f.x, f.y);
    t->a += f.w * (delta * delta);
}

STEP(add_square_weight_first) {
    vec delta = difference(f.x, f.y);
    t->a += (f.w * delta) * delta;
}

STEP(add_cube) {
    vec delta = absolute_difference(f);
    t->a += f.w * (delta * delta * delta);
}

STEP(add_canberra) {
    vec size = absolute(f.x) + absolute(f.y);
    t->a += f.w * absolute_difference(f) / greater(splat(DBL_TRUE_MIN), size);
}

STEP(add_bray_curtis) {
    t->a += f.w * absolute_difference(f);
    t->b += f.w * absolute(f.x + f.y);
}

// For the axioms: between a matrix's rows and columns, the shortest way through a third point.
STEP(take_least_sum) { t->a = f.k ? lesser(f.x + f.y, t->a) : f.x + f.y; }
STEP(take_least_maximum) { t->a = f.k ? lesser(greater(f.x, f.y), t->a) : greater(f.x, f.y); }

// Minkowski sums in units of the largest difference so far, which neither overflow nor
// underflow.
STEP(add_scaled_power) {
    vec delta = absolute_difference(f) *
                keep(f.w > 0, splat(1)); // an infinite one stays NaN, as in SciPy
    vec high = greater(t->b, delta);
    vec ratio = power(lesser(t->b, delta) / greater(splat(DBL_TRUE_MIN), high), f.metric->p);
    t->a = choose(delta > t->b, t->a * ratio + f.w, t->a + f.w * ratio);
    t->b = high;
}
FINISH(as_scaled_root) { return t->b * as_pth_root(t, metric); }

// Cosines, between rows of unit length. 1 - x.y is fast and exact for disjoint rows, but it
// cancels for close ones, which are recomputed as half the squared Euclidean distance.
FC_INLINE vec from_cosine(vec cosine) {
    return greater(splat(0), lesser(splat(2), 1 - cosine));
}
FINISH(as_cosine) { return from_cosine(t->a); }
FINISH(as_half) { return 0.5 * t->a; }

// With features omitted, lengths and means belong to the pair.
STEP(add_moments) {
    t->a += f.w * (f.x * f.y);
    t->b += f.w * (f.x * f.x);
    t->c += f.w * (f.y * f.y);
}

// Welford's update about the running means, which does not cancel.
STEP(add_central_moments) {
    vec share = keep(f.w > 0, f.w / t->used);
    f.x -= t->d;
    f.y -= t->e;
    f.w *= 1 - share;
    t->d += share * f.x;
    t->e += share * f.y;
    add_moments(t, f);
}
FINISH(as_pair_cosine) { return from_cosine(t->a / root(t->b * t->c)); }

// With m = (x + y) / 2 and u = |x - y| / (x + y), the term x log(x / m) + y log(y / m) is
// m ((1 + u) log(1 + u) + (1 - u) log(1 - u)). For small u that cancels, and its series does
// not.
STEP(add_jensen_shannon) {
    vec sum = f.x + f.y;
    vec u = absolute_difference(f) / greater(splat(DBL_TRUE_MIN), sum), u2 = u * u;
    vec direct = (1 + u) * logarithm(1 + u) + (1 - u) * logarithm(1 - u);
    vec series = u2 * (1 + u2 * (1. / 6 + u2 * (1. / 15 + u2 * (1. / 28 + u2 * (1. / 45)))));
    vec term = sum * choose(u < 0.04, series, direct);
    t->a += choose((f.x < 0) | (f.y < 0), splat(INFINITY), term);
}
FINISH(as_jensen_shannon) { return root(0.25 * t->a); }

// Columns arrive scaled by their range, or as category codes. Behind the weights lie each
// column's cap on the difference, and the least x + y that counts: that one comparison rules
// out both missing values and an asymmetric column's shared absences.
STEP(add_gower) {
    const double *cap = f.metric->weights + f.metric->d, *least = cap + f.metric->d;
    ivec counts = f.x + f.y >= least[f.k];
    t->a += keep(counts, f.w * lesser(absolute_difference(f), splat(cap[f.k])));
    t->b += keep(counts, f.w);
}
