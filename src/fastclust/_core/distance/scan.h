// One parallel pass over every pair i < j, in O(nd) memory.
#pragma once

#include "distance/source.h"

// `values` holds d(row, j) for j in `columns`, which is never empty. One worker sees all of a
// row, from left to right, in pieces that do not depend on the number of workers.
typedef void fc_visitor(void *context, int worker, fc_index row, fc_range columns,
                        const double *values);

int fc_scan_workers(fc_job *job, const fc_source *source);
void fc_scan(fc_job *job, const fc_source *source, int workers, fc_visitor *visit,
             void *context);

// Fails the job at the first distance that is not finite. If `squared`, so does one that is
// below -1e-3 of the greatest. `nearest`, unless NULL, gets each row's nearest later row.
// Returns whether any distance is negative.
bool fc_validate(fc_job *job, const fc_source *source, bool squared, fc_best *nearest);

// As fc_validate() with `squared`, for only the pairs that have one, or both, of their points
// on a list.
typedef enum { FC_ONE_LISTED = 1, FC_BOTH_LISTED = 2 } fc_pair_rule;
void fc_validate_among(fc_job *job, const fc_source *source, const fc_index *points,
                       fc_index count, fc_pair_rule rule);

// Fails the job at the first distance that is NaN or minus infinity.
void fc_validate_allowing_infinity(fc_job *job, const fc_source *source);
