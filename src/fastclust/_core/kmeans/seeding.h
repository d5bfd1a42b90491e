#pragma once

#include "base/job.h"
#include "kernels/trials.h"

// Picks k rows by greedy k-means++. `draws` holds 1 + (k - 1) * trials numbers in [0, 1), and
// `trials` is at most FC_MAX_TRIALS.
void fc_seed_centres(fc_job *job, const fc_sample *x, fc_index k, fc_index trials,
                     const double *draws, fc_index *chosen);
