#pragma once

#include "base/job.h"

// Arranges items, whose indexes name rows of `points`, so that every aligned run of `leaf`
// times a power of two is a cell of a kd-tree. Their values are overwritten.
void fc_kd_order(fc_job *job, const double *points, fc_index d, fc_best *items, fc_index count,
                 fc_index leaf);
