#pragma once

#include "base/job.h"
#include "neighbors/space.h"

// Puts items, each of which holds the number of a row, in the order of a kd-tree's leaves.
// Their values are overwritten.
void fc_kd_order(fc_job *job, const fc_rows *rows, const fc_space *space, fc_best *items,
                 fc_index count);
