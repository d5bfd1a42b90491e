#pragma once

#include "base/job.h"
#include "base/rows.h"

// For each row, the lowest row that equals it. The rows must be dense, and hold finite numbers.
void fc_find_duplicates(fc_job *job, const fc_rows *rows, fc_index *first_equal);
