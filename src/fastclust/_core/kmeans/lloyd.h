// One step of Lloyd's algorithm: each row's nearest centre, and each cluster's total.
#pragma once

#include "kernels/totals.h"
#include "kmeans/assignment.h"

// What is remembered between steps on the same rows. It saves time and never changes a result.
typedef struct {
    fc_assigner assigner;
    float *bounds;    // of every batch
    char *copies;     // likewise. Optional: point it at fc_lloyd_copies_size() bytes
    bool *has_copies; // by batch
    double *previous; // centres; NULL for sparse rows, which keep no bounds
    int32_t *counted; // by sparse row: the cluster whose total it is in
    bool is_current;  // the bounds and totals are those of the previous centres
} fc_lloyd;

// Returns the bytes that it needs. Call it once without memory, then again with that much.
size_t fc_lloyd_plan(fc_lloyd *lloyd, const fc_rows *x, fc_index k, fc_index most_groups,
                     char *memory);

// The `most_groups` whose bounds leave as much memory again, or else 1.
fc_index fc_affordable_groups(fc_job *job, const fc_rows *x, fc_index k);

FC_INLINE fc_index fc_lloyd_copies_size(const fc_lloyd *lloyd) {
    return fc_batch_count(&lloyd->assigner) * fc_copies_size(&lloyd->assigner);
}

// The data must have been checked, and `totals` must be as the last step left them.
void fc_lloyd_step(fc_job *job, fc_lloyd *lloyd, const fc_dataset *data, const double *centres,
                   fc_grid grid, double *totals);

void fc_lloyd_labels(const fc_lloyd *lloyd, fc_index *labels);
