#pragma once

#include "base/job.h"
#include "kernels/sample.h"

// Writes each row's nearest centre and, unless `gaps` is NULL, its squared distance.
//
// `largest` is the greatest magnitude in a sample known to be finite and safely scaled. If it
// is NaN, the job gives up on meeting rows or centres that need checking or scaling.
void fc_label_rows(fc_job *job, const fc_sample *x, double largest, const double *centres,
                   fc_index k, fc_index *labels, double *gaps);
