#pragma once

#include "distance/source.h"

typedef struct {
    fc_index k;
    const fc_index *candidates; // at least k distinct rows, in the order to try them
    fc_index n_candidates;
    const double *weights; // by row, finite and not negative; NULL if all are 1
    const fc_index *start; // k > 1 distinct rows for FasterPAM; NULL for PAM
    fc_index max_sums;     // the most swap costs that PAM keeps from one swap to the next
} fc_pam_options;

// Writes the k medoids in ascending order, and returns whether it could: if sums of distances
// overflow, PAM cannot rank its choices.
bool fc_pam(fc_job *job, const fc_source *source, fc_pam_options options, fc_index *medoids);
