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

// A run of rows, copied into `room`.
FC_INLINE fc_rows fc_as_float64(const fc_rows *rows, fc_range run, double *room) {
    fc_widen()->to_float64(rows, run, room, rows->d);
    return fc_dense_rows(room, fc_length(run), rows->d);
}
