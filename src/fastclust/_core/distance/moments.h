// Statistics of columns, ignoring NaN, and scaling by them. Right at any magnitude,
// unless the values are subnormal or their deviation exceeds the largest double.
#pragma once

#include "base/job.h"

// `out` gets three rows of d: the least values, the greatest, and how many are present.
void fc_extremes(fc_job *job, const double *rows, fc_index n, fc_index d, double *out);

// The same, and two more: the means and the standard deviations.
void fc_moments(fc_job *job, const double *rows, fc_index n, fc_index d, double ddof,
                double *out);

// (x / 2 - half_origin) / half_unit, by column: halves cannot overflow. `out` may be `rows`.
void fc_rescale(fc_job *job, const double *rows, fc_index n, fc_index d,
                const double *half_origin, const double *half_unit, double *out);
