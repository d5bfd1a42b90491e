// The search for rows' nearest centres, a batch at a time, by the kernel that suits the shape
// and the data. Every kernel gives the same labels.
#pragma once

#include "kernels/assign.h"
#include "kmeans/sparse.h"

// Tests set this to force a kernel. Bytes still need more centres than a panel holds, and lanes
// need rows of at most FC_SHORT_ROW columns.
typedef enum {
    FC_BY_COST,
    FC_EXHAUSTIVE,
    FC_FLOAT_FILTER,
    FC_BYTE_FILTER,
    FC_ROWS_IN_LANES
} fc_kernel_choice;
extern fc_kernel_choice fc_forced_kernel;

// Whether the same rows are assigned again and again, so that bounds pay and moves are listed.
typedef enum { FC_ONE_PASS, FC_REPEATED } fc_passes;

typedef struct {
    fc_index n, d;
    fc_passes passes;
    int lanes;
    fc_index capacity;  // rows in a batch
    double row_cost;    // nanoseconds
    bool has_bytes;     // the byte filter may be used
    bool has_far;       // the scale is for ordinary values, and others are out of range
    fc_centres centres; // in no groups if the search is exhaustive
    double *origin;
    float *scaled_origin;
    fc_sparse_panel *sparse_panels; // the centres, if the rows are sparse

    // Nanoseconds that bytes have saved over float32. They are not tried while it is negative.
    _Atomic int64_t savings;
} fc_assigner;

enum { FC_MOST_GROUPS = 256 };

// A row keeps a bound for each group of centres. Fewer groups prune less.
void fc_plan_assigner(fc_assigner *assigner, const fc_rows *x, fc_index k, fc_passes passes,
                      fc_index most_groups, fc_arena *arena);

// Sets the centres, which must outlive the search for them. `previous` are the centres that the
// batches' bounds are for, or NULL. Returns false if the batches must start anew.
bool fc_set_centres(fc_job *job, fc_assigner *assigner, const fc_dataset *data,
                    const double *centres, const double *previous);

typedef struct {
    int number;
    fc_reader *reader;
    fc_assign_scratch scratch;
    char *copies; // of a batch that keeps none
    double *sparse_scores;
} fc_assign_worker;

// Starts the threads that the rows pay for, but no more than `most`, and says how many.
fc_assign_worker *fc_new_assign_workers(fc_job *job, const fc_assigner *assigner,
                                        const fc_dataset *data, fc_index most, int *count);

// How many batches to hand a worker at a time.
fc_index fc_batches_per_task(const fc_assigner *assigner, int workers);

FC_INLINE fc_index fc_batch_count(const fc_assigner *assigner) {
    return fc_chunks(assigner->n, assigner->capacity);
}

// Where a batch keeps what it remembers.
typedef struct {
    float *bounds; // fc_bounds_length() of them
    bool is_new;
    char *copies;     // fc_copies_size() bytes, or NULL to round the rows for each use
    bool *has_copies; // whether those have been written
} fc_batch_memory;

FC_INLINE fc_index fc_bounds_length(const fc_assigner *assigner) {
    const fc_index groups = assigner->centres.groups;
    return assigner->capacity * (groups ? 2 + groups : 1);
}

FC_INLINE fc_index fc_copies_size(const fc_assigner *assigner) {
    return assigner->has_bytes ? assigner->capacity * fc_copy_size(FC_BYTE_COPY, assigner->d)
                               : 0;
}

// Assigns a batch, and leaves the worker's reader there. Returns the number of moves in the
// worker's scratch; or FC_NONE if the job has failed, or a row is not finite or too far away to
// measure. The moves of sparse rows are not listed.
fc_index fc_assign_batch(fc_job *job, fc_assigner *assigner, const fc_assign_worker *worker,
                         fc_index number, fc_batch_memory memory);

// Writes a batch's labels. `labels` has a place for every row of the data.
void fc_batch_labels(const fc_assigner *assigner, fc_index number, const float *bounds,
                     fc_index *labels);
