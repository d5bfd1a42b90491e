// The search for rows' nearest centres, a batch at a time, by the kernel that suits the shape.
// Every kernel gives the same labels.
#pragma once

#include "base/job.h"
#include "kernels/assign.h"

// Multiplies the exhaustive kernel's estimated cost, so that tests can force either kernel.
extern double fc_exhaustive_handicap;

typedef struct {
    fc_assignment *assign;
    int lanes;
    fc_index n, d;
    fc_index capacity;  // rows in a batch
    double row_cost;    // nanoseconds
    bool is_repeated;   // on the same rows, so that bounds pay and moves are listed
    fc_centres centres; // in no groups if the search is exhaustive
} fc_finder;

// Cuts aligned arrays from one block. Without memory it only counts their bytes.
typedef struct {
    char *memory;
    size_t used;
} fc_block_cutter;

void *fc_cut_array(fc_block_cutter *block, fc_index count, size_t size);

fc_finder fc_finder_plan(fc_index n, fc_index d, fc_index k, bool is_repeated,
                         fc_block_cutter *block);

// Sets the centres, which must outlive the search for them. `largest` is the sample's greatest
// magnitude, if known. Returns whether batches last used with `previous` are still valid.
bool fc_finder_aim(fc_job *job, fc_finder *finder, const fc_sample *x, double largest,
                   const double *centres, const double *previous);

fc_assign_scratch fc_finder_scratch(fc_job *job, const fc_finder *finder);

// How many workers to use, and how many batches to hand each at a time.
int fc_finder_hire(fc_job *job, const fc_finder *finder);
fc_index fc_finder_run(const fc_finder *finder, int workers);

FC_INLINE fc_index fc_batch_count(const fc_finder *finder) {
    return fc_chunks(finder->n, finder->capacity);
}

FC_INLINE fc_index fc_batch_floats(const fc_finder *finder) {
    const fc_index groups = finder->centres.groups;
    return finder->capacity * (groups ? FC_ROW_FLOATS + groups : 1);
}

fc_batch fc_batch_in(const fc_finder *finder, float *floats, fc_index number, bool is_new);

// `out` has a place for every row of the sample.
void fc_batch_labels(const fc_finder *finder, const fc_batch *batch, fc_index *out);
