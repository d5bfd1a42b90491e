// One step of Lloyd's algorithm: each row's nearest centre, and each cluster's total.
#pragma once

#include "kernels/totals.h"
#include "kmeans/finder.h"

// What is remembered between steps on one sample. It saves time and never changes a result.
typedef struct {
    fc_finder finder;
    float *batches;
    double *previous; // centres
    double largest;   // magnitude in the sample
    bool is_current;  // the batches and totals are those of the previous centres
} fc_lloyd;

// Plans for a sample with no magnitude over `largest`, and returns the bytes that it needs.
// Call it once without memory, then again with that much.
size_t fc_lloyd_plan(fc_lloyd *lloyd, fc_index n, fc_index d, fc_index k, double largest,
                     char *memory);

// `totals` must be as the last step left them.
void fc_lloyd_step(fc_job *job, fc_lloyd *lloyd, const fc_sample *x, const double *centres,
                   fc_grid grid, double *totals);

void fc_lloyd_labels(const fc_lloyd *lloyd, fc_index *out);
