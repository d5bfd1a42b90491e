// Each column's mean and standard deviation, ignoring NaN, at any magnitude.
#pragma once

#include "base/job.h"

// `out` gets three rows of d: the means, the deviations, and the numbers of values present.
void fc_moments(fc_job *job, const double *rows, fc_index n, fc_index d, double ddof,
                double *out);
