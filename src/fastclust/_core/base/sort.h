#pragma once

#include "base/job.h"

// Sorts by value in linear time. Equal values keep their order; there must be no NaN. If the
// job fails, the items are left in any order.
void fc_sort(fc_job *job, fc_best *items, fc_index count);

// The same on any thread, given room for `count` more items.
void fc_sort_with_buffer(fc_best *items, fc_best *buffer, fc_index count);
