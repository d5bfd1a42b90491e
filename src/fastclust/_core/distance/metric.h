// Setting up and running a metric's tiles.
#pragma once

#include "base/job.h"
#include "kernels/distance.h"

// False if there is no such formula in that mode. `features` differs from d for packed bits.
bool fc_metric_init(fc_metric *metric, const char *formula, fc_mode mode, fc_index d,
                    fc_index features, const double *weights, double p);

// An fc_tile_kernel that is also right near overflow and underflow. Unless `diagonal` is
// FC_NONE, row r is the point in column diagonal + r, and that distance is not wanted.
void fc_measure(const fc_metric *metric, const double *const *rows, fc_index n_rows,
                const double *panels, fc_index n_columns, double *const *out,
                fc_index diagonal);

// Prepares rows for the cosine formula.
void fc_unit_rows(fc_job *job, const double *rows, fc_index n, fc_index d,
                  const double *weights, bool centre, double *out);
