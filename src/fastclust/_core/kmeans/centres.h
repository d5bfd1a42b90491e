// Prepares centres for the assignment kernel.
#pragma once

#include "base/job.h"
#include "kernels/assign.h"

// Deals the centres into groups of neighbours, with an effort that suits the rows whose bounds
// will be used again. Any dealing gives the same labels.
void fc_group_centres(fc_job *job, fc_centres *c, const double *centres, fc_index d,
                      fc_index rows);

// Replaces the centres, packs them in panels of `lanes`, and notes how far each has drifted.
void fc_move_centres(fc_job *job, fc_centres *c, const double *centres, fc_index d, int lanes);
