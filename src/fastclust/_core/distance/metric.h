// Setting up and running a metric's tiles.
#pragma once

#include "base/job.h"
#include "kernels/distance.h"

// NULL if there is none of that name.
const fc_formula *fc_find_formula(const char *name);

// False if there is no such formula in that mode and of that width. `features` differs from d
// for packed bits.
bool fc_metric_init(fc_metric *metric, const char *formula, fc_mode mode, fc_index d,
                    fc_index features, const double *weights, double p);

// An fc_tile_kernel that also recomputes what the fast formula gets wrong. Unless `diagonal` is
// FC_NONE, row r is the point in column diagonal + r, and that distance is not wanted.
void fc_measure(const fc_metric *metric, const double *const *rows, fc_index n_rows,
                const double *panels, fc_index n_columns, double *const *out,
                fc_index diagonal);

// Encodes rows of any dtype, on no list, for the cosine formula. `out` has a place for each of
// their values. Sparse rows cannot be centred.
void fc_unit_rows(fc_job *job, const fc_rows *rows, const double *weights, bool centre,
                  double *out);
