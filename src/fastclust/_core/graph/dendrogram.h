// From an engine's merges to SciPy's linkage matrix.
#pragma once

#include "base/job.h"

// Each side is named by any of its rows.
typedef struct {
    fc_index a, b;
    double height;
} fc_edge;

// Writes the n - 1 merges to Z, first sorting them stably by height if `sort`.
void fc_write_linkage(fc_job *job, const fc_edge *merges, fc_index n, bool sort, double *Z);

// An engine that merges in an order of its own has SciPy's tree only if no choice was close.
// The margin is far above the rounding in which two orders of evaluation differ.
FC_INLINE bool fc_is_clear(double winner, double runner_up) {
    return winner + 0x1p-39 * winner < runner_up;
}

// Gives up unless the order of the n - 1 heights is clear.
void fc_require_distinct_heights(fc_job *job, const fc_edge *merges, fc_index n);
