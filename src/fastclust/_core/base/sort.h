#pragma once

#include "base/job.h"

// Sorts by value in linear time. Equal values keep their order; there must be no NaN.
void fc_sort(fc_job *job, fc_best *items, fc_index count);
