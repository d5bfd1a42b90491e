// The loops over one row of cophenetic distances. tree/cophenet.c explains the method.
#pragma once

#include "base/cpu.h"
#include "base/types.h"

// The highest merges on the two ways from a leaf out of its segment of the leaf order.
typedef struct {
    fc_index position; // of the leaf
    double left, right;
} fc_segment_exits;

// A value x counts as x * scale - centre, so that sums neither overflow nor cancel.
typedef struct {
    double scale, centre;
} fc_standardizer;

enum { FC_SUM_Y, FC_SUM_YY, FC_SUM_YZ, FC_MOMENTS };

// Both loops are bound by memory, and take turns. So that it is never idle, each prefetches
// half a row of the given distances y.
typedef struct {
    // out[j] = the greater of from_segment[j] and the exit that leads to positions[j]. Reads
    // whole vectors. Prefetches the second half of the `count` values at `y`.
    void (*fill_row)(const double *from_segment, const fc_index *positions,
                     fc_segment_exits exits, fc_index count, double *out, const double *y);

    // Adds to the FC_MOMENTS sums, with the same bits at any vector width. Pairs with an
    // infinite z are left out. Prefetches half as many values after those of y.
    void (*add_moments)(const double *y, fc_standardizer for_y, const double *z,
                        fc_standardizer for_z, fc_index count, double *moments);
} fc_cophenet_kernels;

FC_DECLARE_KERNELS(cophenet)
