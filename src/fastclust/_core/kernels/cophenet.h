// The loops over one row of cophenetic distances.
#pragma once

#include "base/cpu.h"
#include "base/types.h"

enum { FC_RUN = 128 }; // leaves whose running maxima are tabulated together

// A value x counts as x * scale - centre, so that sums neither overflow nor cancel.
typedef struct {
    double scale, centre;
} fc_units;

typedef struct {
    // out[p] = the greater of `floor` and values[p], for one run.
    void (*raise_run)(const int32_t *values, int32_t floor, int32_t *out);

    // Adds the sums of y, y * y and y * z to `moments`, with the same bits at any vector width.
    void (*compare)(const double *y, fc_units of_y, const double *z, fc_units of_z,
                    fc_index count, double moments[3]);
} fc_cophenet_kernels;

FC_DECLARE_KERNELS(cophenet)
