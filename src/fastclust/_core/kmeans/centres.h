// Prepares centres for the assignment kernel, in the format that `c` has.
#pragma once

#include "base/job.h"
#include "kernels/assign.h"

// Once scaled, a centre is either of an ordinary magnitude or has a value above this.
#define FC_FAR_CENTRE 0x1p64

// Deals the centres into groups of neighbours, with an effort that suits the number of rows
// whose bounds will be used again. Any dealing gives the same labels.
void fc_group_centres(fc_job *job, fc_centres *c, fc_index rows);

// Packs the centres for the filters, and notes how far each is from the `previous`, if any.
void fc_pack_centres(fc_job *job, fc_centres *c, const double *previous, bool has_far);
