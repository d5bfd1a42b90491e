// Passes over a sample or its clusters' totals that need no search.
#pragma once

#include "base/job.h"
#include "kernels/totals.h"

// Each column's unweighted mean, and the sum of all squared deviations from them, which is not
// finite if any value is not.
fc_magnitudes fc_sample_moments(fc_job *job, const fc_sample *x, double *means,
                                double *squares);

// Writes the mean of each cluster that has weight, or else its `old` centre, and says which
// have. Returns the sum of the centres' squared shifts.
double fc_cluster_means(fc_job *job, fc_grid grid, const double *totals, const double *old,
                        fc_index k, fc_index d, double *means, bool *has_weight);

// The weighted sum of squared distances to the labels' centres. `gaps` may be NULL.
double fc_inertia(fc_job *job, const fc_sample *x, const double *centres,
                  const fc_index *labels, double *gaps);
