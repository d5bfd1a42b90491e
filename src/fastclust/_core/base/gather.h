#pragma once

#include "base/job.h"

// Replaces the first `count` items of an array, each of `size` bytes, with items[order[k]]. The
// size must be a multiple of 8.
void fc_gather_in_place(fc_job *job, void *items, size_t size, const fc_index *order,
                        fc_index count);
