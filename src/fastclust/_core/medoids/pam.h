#pragma once

#include "distance/source.h"

typedef struct {
    fc_index k;
    const fc_index *candidates; // at least k, in the order in which they are tried
    fc_index n_candidates;
    bool eager;           // FasterPAM, from the k > 1 distinct rows already in `medoids`
    fc_index ledger_size; // the most sums to keep between PAM's swaps
} fc_pam_options;

// Returns the loss. `medoids` come out ascending, and `labels` index them.
double fc_pam(fc_job *job, const fc_source *source, fc_pam_options options, fc_index *medoids,
              fc_index *labels);
