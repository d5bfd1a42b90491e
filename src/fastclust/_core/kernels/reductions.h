// Minima, maxima and searches over an array of values.
#pragma once

#include "base/cpu.h"
#include "base/types.h"

typedef struct {
    double low, high; // ignoring NaN
    bool finite;
} fc_extent;

FC_INLINE double fc_largest(fc_extent extent) { return fc_greater(-extent.low, extent.high); }

typedef struct {
    fc_extent (*extent)(const double *values, fc_index count);

    // The first place that holds `value`, or FC_NONE.
    fc_index (*find)(const double *values, fc_index count, double value);

    // How many places come before the first whose value is below its bound.
    fc_index (*run_not_below)(const double *values, const double *bounds, fc_index count);

    // Lists the places whose value is at most its bound, or at most `shared_bound`, and
    // returns how many. Meanwhile it fetches as many values from `ahead` into the cache.
    fc_index (*list_at_most)(const double *values, const double *bounds, double shared_bound,
                             fc_index count, uint32_t *places, const double *ahead);

    // Lists the places whose value is below its bound, or below `shared_bound`, or is NaN, and
    // returns how many.
    fc_index (*list_below)(const double *values, const double *bounds, double shared_bound,
                           fc_index count, uint32_t *places);

    // The first smallest value below infinity, ignoring NaN.
    fc_best (*least)(const double *values, fc_index count);

    // The same among the places where `sizes` is not 0.
    fc_best (*least_active)(const double *values, const double *sizes, fc_index count);

    // Lowers `bounds` to `values`, except where a bound is NaN; returns the least bound.
    fc_best (*relax)(double *bounds, const double *values, fc_index count);
} fc_reductions_kernels;

FC_DECLARE_KERNELS(reductions)
