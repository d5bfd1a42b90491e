// The global optimum of k-means in one column.
#pragma once

#include "base/job.h"

// Cuts n rising values with positive weights into k <= n intervals. Interval c runs from
// cuts[c] up to cuts[c + 1].
void fc_optimal_cuts(fc_job *job, const double *values, const double *weights, fc_index n,
                     fc_index k, fc_index *cuts);
