// Searches and Lance-Williams updates along a row of distances.
#pragma once

#include "base/cpu.h"
#include "base/types.h"

typedef enum {
    FC_SINGLE,
    FC_COMPLETE,
    FC_AVERAGE,
    FC_WEIGHTED_AVERAGE,
    FC_WARD,
    FC_CENTROID,
    FC_MEDIAN,
    FC_USER_RULE,
} fc_method;

typedef struct {
    double low, high; // ignoring NaN
    bool finite;
} fc_extent;

FC_INLINE double fc_largest(fc_extent extent) { return fc_greater(-extent.low, extent.high); }

// Clusters x and y merge. The arrays run over the other clusters.
typedef struct {
    double size_x, size_y, distance;
    const double *to_x, *to_y, *sizes;
} fc_union;

// Many pairs merge, and one other cluster looks on. The arrays run over the pairs.
typedef struct {
    const double *sizes_x, *sizes_y, *distances, *to_x, *to_y;
    double size;
} fc_unions;

typedef struct {
    double value, runner_up;
    fc_index index;
} fc_nearest_two;

// The same for each column, over the rows seen so far.
typedef struct {
    double *value, *runner_up;
    fc_index *index; // with 8 to spare
} fc_watch;

typedef struct {
    fc_extent (*extent)(const double *values, fc_index count);

    // The first place that holds `value`, or FC_NONE.
    fc_index (*find)(const double *values, fc_index count, double value);

    // How many places come before the first whose value is below its bound.
    fc_index (*run_not_below)(const double *values, const double *bounds, fc_index count);

    // Lists the places whose value is at most its bound, or at most `floor`, and returns how
    // many. Meanwhile it fetches as many values from `ahead` into the cache.
    fc_index (*list_at_most)(const double *values, const double *bounds, double floor,
                             fc_index count, uint32_t *places, const double *ahead);

    // The first smallest value below infinity, ignoring NaN.
    fc_best (*least)(const double *values, fc_index count);

    // The same among the places where `sizes` is not 0.
    fc_best (*least_live)(const double *values, const double *sizes, fc_index count);

    // Lowers `bounds` to `values`, except where a bound is NaN; returns the least bound.
    fc_best (*relax)(double *bounds, const double *values, fc_index count);

    // The union's distances in `columns`, by SciPy's formulas, operation for operation.
    void (*unite)(fc_method method, const fc_union *merge, fc_range columns, double *out);
    void (*unite_each)(fc_method method, const fc_unions *merges, fc_range pairs, double *out);

    // Copies the columns whose bit is set in `kept`, as the last one's must be. `out` may trail
    // `row` in the same memory.
    void (*squeeze)(const double *row, const uint8_t *kept, fc_range columns, double *out);

    // Copies a square's upper triangle into the lower, with infinity on the diagonal, and
    // returns its extent. The side is a multiple of 8.
    fc_extent (*mirror)(double *square, fc_index side, fc_index stride);

    // Shows row `index` to its columns, and returns its own nearest; NaN if any is not finite.
    // Meanwhile it fetches as many values from `ahead` into the cache.
    fc_nearest_two (*watch)(const double *row, fc_index index, fc_range columns, fc_watch watch,
                            const double *ahead);
} fc_rows_kernels;

FC_DECLARE_KERNELS(rows)
