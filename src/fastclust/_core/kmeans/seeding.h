// Starting centres.
#pragma once

#include "kernels/trials.h"
#include "kmeans/dataset.h"

// Picks k rows of checked data by greedy k-means++. `draws` holds 1 + (k - 1) * trials numbers
// in [0, 1), and `trials` is at most FC_MAX_TRIALS.
void fc_seed_centres(fc_job *job, const fc_dataset *data, fc_index k, fc_index trials,
                     const double *draws, fc_index *chosen);
