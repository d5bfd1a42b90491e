// Agglomerative clustering, by whichever engine suits the problem.
#pragma once

#include "hierarchy/engine.h"

// Writes SciPy's linkage matrix, and returns the name of the plan's row that finished.
// `forced`, unless NULL, names the only row to try; the job gives up if that cannot do it.
const char *fc_linkage(fc_job *job, const fc_source *source, fc_linkage_options options,
                       const char *forced, double *Z);

// The name of a row of the plan, or NULL past the last.
const char *fc_plan_row(fc_index row);
