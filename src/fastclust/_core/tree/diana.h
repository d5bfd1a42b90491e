#pragma once

#include "distance/source.h"

// Writes the n - 1 splits of divisive clustering as a linkage matrix.
void fc_diana(fc_job *job, const fc_source *source, double *Z);
