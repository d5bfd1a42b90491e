// All the distances of a source, written out.
#pragma once

#include "distance/source.h"

// The condensed vector, as float64 or float32.
void fc_pdist(fc_job *job, const fc_source *source, void *out, bool as_float32);

// The matrix from `n_rows` other rows to the points of a computed source.
// If `unscaled`, the rows on both sides are first scaled to unit length.
void fc_cdist(fc_job *job, const double *rows, fc_index n_rows, const fc_source *source,
              bool unscaled, void *out, bool as_float32);
