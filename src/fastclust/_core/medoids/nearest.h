// Finds rows' two nearest medoids by comparing them with all k. A tie goes to the lower slot.
#pragma once

#include "distance/tile.h"
#include "kernels/swaps.h"

// For n rows that have no medoid yet, and so are infinitely far from one.
fc_nearest_medoids fc_nearest_medoids_new(fc_job *job, fc_index n);

void fc_nearest_medoids_copy(fc_nearest_medoids to, fc_nearest_medoids from, fc_index n);

typedef struct {
    const fc_index *medoids; // by slot
    fc_index k;
    const fc_index *rows; // whose entries are written; NULL for rows 0 to n_rows - 1
    fc_index n_rows;
    int workers;
    fc_tile *tiles; // one a worker
} fc_medoid_search;

void fc_find_nearest_medoids(fc_job *job, fc_medoid_search search, fc_nearest_medoids out);

// Writes each row's nearest medoid, as a slot, and its distance from it. A medoid is in its own
// cluster, even at 0 from another. Fails the job if a row has no finite distance to any.
void fc_label_by_medoids(fc_job *job, const fc_source *source, const fc_index *medoids,
                         fc_index k, fc_index *labels, double *distances);
