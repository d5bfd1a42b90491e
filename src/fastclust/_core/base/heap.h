// A binary min-heap over the items 0 to n - 1, whose values can change.
//
// Equal values never trade places and the left child wins a tie. Centroid and median linkage
// depend on exactly that to order tied merges as SciPy does.
#pragma once

#include "base/job.h"

typedef struct {
    fc_index size;
    fc_best *entries;   // entries[0] is the smallest
    fc_index *position; // of each item in `entries`

    // NULL if the values are exact. Otherwise two that are within `tolerance` of each other,
    // relative to their size, are compared by what this gives for their items.
    double (*exact_value)(void *context, fc_index item);
    void *context;
    double tolerance;
} fc_heap;

fc_heap fc_heap_new(fc_job *job, const double *values, fc_index count);
void fc_heap_pop(fc_heap *heap);
void fc_heap_update(fc_heap *heap, fc_index item, double value);
