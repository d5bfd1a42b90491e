// FasterPAM's random choices. They come from the caller's uniform numbers in [0, 1).
#pragma once

#include "base/job.h"

// Brings a random choice of `wanted` items to the front, with one uniform number each.
void fc_shuffle(fc_index *items, fc_index count, fc_index wanted, const double *uniforms);

// Writes the candidates in the order in which to try them. If sorted rows kept their order,
// each would improve slightly on the last, and cause a swap. They are shuffled as runs, and
// within each run, because the stored distances of a run lie together.
void fc_shuffle_candidates(fc_job *job, const fc_index *candidates, fc_index count,
                           const double *uniforms, fc_index *out);

// How many uniform numbers that takes.
fc_index fc_uniforms_for_candidates(fc_index count);
