// A wider copy of rows of any kind, made in parallel: most of its time goes to page faults.
#pragma once

#include "base/job.h"
#include "base/rows.h"

void fc_widen_rows(fc_job *job, const fc_rows *rows, void *out, bool as_float32);
