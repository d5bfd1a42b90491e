// Passes over the rows, or over their clusters' totals, that need no search.
#pragma once

#include "kernels/totals.h"
#include "kmeans/dataset.h"

// Each column's unweighted mean, and the sum of all squared deviations from them, which is not
// finite if any value is not.
fc_magnitudes fc_column_moments(fc_job *job, const fc_dataset *data, double *means,
                                double *squares);

typedef struct {
    fc_grid grid;
    const double *totals;
    fc_targets old; // centres
    fc_index d;
    bool is_spherical;
} fc_cluster_totals;

// Writes each cluster's mean, or if it is spherical, the mean's direction. One that has none
// keeps its old centre. Says which have weight, and returns the sum of the squared shifts.
double fc_cluster_means(fc_job *job, fc_cluster_totals clusters, double *means,
                        bool *has_weight);

// The weighted sum of squared distances to the labels' centres. `distances` takes each row's,
// unless it is NULL. Dense rows need no labels if there is one centre.
double fc_inertia(fc_job *job, const fc_dataset *data, fc_targets centres,
                  const fc_index *labels, double *distances);
