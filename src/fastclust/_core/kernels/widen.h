// Copies a run of rows of any kind into a dense array of floats or doubles.
#pragma once

#include "base/cpu.h"
#include "base/rows.h"

// Row r of the run begins at out + r * stride. Every conversion is exact, except from float64
// to float32.
typedef struct {
    void (*to_float64)(const fc_rows *rows, fc_range run, double *out, fc_index stride);
    void (*to_float32)(const fc_rows *rows, fc_range run, float *out, fc_index stride);
} fc_widen_kernels;

FC_DECLARE_KERNELS(widen)

// The values of a run of dense rows, as float64: where they lie, or widened into `room`.
// Float64 rows on a list must be asked for one at a time.
FC_INLINE const double *fc_float64_run(const fc_rows *rows, fc_range run, double *room) {
    if (rows->dtype == FC_FLOAT64)
        return fc_row(rows, run.begin);
    fc_widen()->to_float64(rows, run, room, rows->d);
    return room;
}
