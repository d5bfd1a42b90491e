// All the distances of a computed source, written out as float64 or float32.
#pragma once

#include "distance/source.h"

// The condensed vector.
void fc_pdist(fc_job *job, const fc_source *source, void *out, bool as_float32);

// The matrix from other rows, encoded as the source's are, to the source's points.
void fc_cdist(fc_job *job, const fc_rows *queries, const fc_source *source, void *out,
              bool as_float32);

// The same under the cosine formula, for dense rows on no list that are not yet of unit length.
// With few rows on one side, it makes no copy of the other.
void fc_cdist_normalizing(fc_job *job, const fc_rows *queries, const fc_source *source,
                          void *out, bool as_float32);
