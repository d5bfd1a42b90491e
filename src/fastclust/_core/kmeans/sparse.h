// The passes of k-means that differ for sparse rows. Each takes time in proportion to the
// non-zeros, plus the size of the centres.
#pragma once

#include "kernels/sparse_centres.h"
#include "kernels/totals.h"
#include "kmeans/arena.h"
#include "kmeans/dataset.h"

// Lays out the panels for k centres.
fc_sparse_panel *fc_plan_sparse_panels(fc_arena *arena, fc_index k, fc_index d);

void fc_pack_sparse_panels(fc_job *job, fc_targets centres, fc_index d,
                           fc_sparse_panel *panels);

// These two are as in summary.h.
fc_magnitudes fc_sparse_moments(fc_job *job, const fc_rows *x, double *means, double *squares);
double fc_sparse_inertia(fc_job *job, const fc_dataset *data, fc_targets centres,
                         const fc_index *labels, double *distances);
