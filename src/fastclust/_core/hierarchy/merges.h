// From an engine's merges to SciPy's linkage matrix.
#pragma once

#include "base/job.h"

// Each side is named by any of its rows.
typedef struct {
    fc_index a, b;
    double height;
} fc_merge;

// Writes the n - 1 merges to Z, first sorting them stably by height if `sort`.
void fc_write_linkage(fc_job *job, const fc_merge *merges, fc_index n, bool sort, double *Z);

// Ward's distance between two clusters is this times the gap between their centroids.
FC_INLINE double fc_ward_factor(double size_a, double size_b) {
    return sqrt(2 * (size_a * size_b) / (size_a + size_b));
}
