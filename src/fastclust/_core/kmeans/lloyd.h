// One step of Lloyd's algorithm: each row's nearest centre, and each cluster's total.
#pragma once

#include "base/job.h"
#include "kernels/assign.h"
#include "kernels/totals.h"

// What is remembered between steps on one sample. It saves time and never changes a result.
typedef struct {
    const fc_assign_kernels *kernels;
    fc_index n, d, capacity; // the last is a batch's
    fc_centres centres;
    float *batches;
    double largest;  // magnitude in the sample
    bool is_current; // the batches and totals are those of centres.exact
} fc_lloyd;

// Plans for a sample with no magnitude over `largest`, and returns the bytes that it needs.
// Call it once without memory, then again with that much.
size_t fc_lloyd_plan(fc_lloyd *lloyd, fc_index n, fc_index d, fc_index k, double largest,
                     char *memory);

// `totals` must be as the last step left them, or always NULL if only labels are wanted.
void fc_lloyd_step(fc_job *job, fc_lloyd *lloyd, const fc_sample *x, const double *centres,
                   fc_grid grid, double *totals);

void fc_lloyd_labels(const fc_lloyd *lloyd, fc_index *out);
