// Lance-Williams updates along a row of distances, and other work on a matrix's rows.
#pragma once

#include "kernels/reductions.h"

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
} fc_column_minima;

typedef struct {
    // The union's distances in `columns`, by SciPy's formulas, operation for operation.
    void (*update)(fc_method method, const fc_union *merge, fc_range columns, double *out);
    void (*update_each)(fc_method method, const fc_unions *merges, fc_range pairs, double *out);

    // Takes one part's distances into a cluster's `totals`, which the first part overwrites:
    // the maximum under complete linkage, and otherwise the sum of distances times shares.
    void (*add_part)(fc_method method, const double *distances, double share, fc_index count,
                     bool is_first, double *totals);

    // Copies the columns whose bit is set in `kept`. If the last one's is not, the place after
    // the result is written too. `out` may overlap the columns if it starts no later.
    void (*compress)(const double *row, const uint8_t *kept, fc_range columns, double *out);

    // Copies a square's upper triangle into the lower, with infinity on the diagonal, and
    // returns the triangle's extent. The side is a multiple of 8.
    fc_extent (*mirror)(double *square, fc_index side, fc_index stride);

    // Returns the nearest columns of row `index`, with NaN as the value if any is not finite,
    // and takes the row into the columns' minima. Meanwhile it fetches as many values from
    // `ahead` into the cache.
    fc_nearest_two (*search_row)(const double *row, fc_index index, fc_range columns,
                                 fc_column_minima minima, const double *ahead);
} fc_lance_williams_kernels;

FC_DECLARE_KERNELS(lance_williams)
