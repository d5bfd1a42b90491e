// Squared distances from listed rows to a few candidate centres, as fc_defining_gap() has them.
#pragma once

#include "kernels/sample.h"

enum {
    FC_MAX_TRIALS = 32,
    FC_TRIAL_ROWS = 8, // a list of rows must be followed by twice this many valid entries
};

// Feature j of candidate t is at j * width + t. Spare places repeat a candidate.
typedef struct {
    const double *features;
    fc_index count, width;
} fc_candidates;

typedef struct {
    // Each row's distance to its nearest candidate.
    void (*nearest)(const fc_sample *x, const fc_index *rows, fc_index count,
                    fc_candidates candidates, double *out);

    // For each candidate, the listed rows' weighted sum of `closest` if it were a centre, added
    // in row order; and for each of those rows, a bit for every candidate that is closer.
    void (*costs)(const fc_sample *x, const fc_index *rows, fc_index count,
                  fc_candidates candidates, const double *closest, double *costs,
                  uint32_t *closer);
} fc_trials_kernels;

FC_DECLARE_KERNELS(trials)
