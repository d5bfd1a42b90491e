// The loops over one row of cophenetic distances.
#pragma once

#include "base/cpu.h"
#include "base/types.h"

// One floor for the leaves before a position, and one for the others.
typedef struct {
    fc_index position;
    double left, right;
} fc_floors;

// A value x counts as x * scale - centre, so that sums neither overflow nor cancel.
typedef struct {
    double scale, centre;
} fc_units;

typedef struct {
    // out[j] = the greater of pattern[j] and the floor at positions[j]. Reads whole vectors.
    // Meanwhile it fetches the second half of as many values from `ahead` into the cache.
    void (*raise_row)(const double *pattern, const fc_index *positions, fc_floors floors,
                      fc_index count, double *out, const double *ahead);

    // Adds the sums of y, y * y and y * z to `moments`, with the same bits at any vector width.
    // Meanwhile it fetches half as many values after y, so that memory is never idle.
    void (*compare)(const double *y, fc_units of_y, const double *z, fc_units of_z,
                    fc_index count, double moments[3]);
} fc_cophenet_kernels;

FC_DECLARE_KERNELS(cophenet)
