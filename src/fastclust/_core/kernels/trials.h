// What a round of k-means++ asks about its candidates for the next centre.
#pragma once

#include "kernels/sample.h"

enum { FC_MAX_TRIALS = 32 };

// `closest` holds each row's squared distance to the centres so far. Sums run in FC_STRANDS.
typedef struct {
    // Each listed row's squared distance to its nearest candidate, unless `lower_only` and
    // `out` holds less already.
    void (*nearest)(const fc_sample *x, fc_row_list rows, fc_targets candidates,
                    bool lower_only, double *out);

    // For each candidate, the listed rows' weighted sum of `closest` if it were a centre. If
    // the rows have offsets, each gets a bit in `closer` for every candidate that is closer.
    void (*costs)(const fc_sample *x, fc_row_list rows, fc_targets candidates,
                  const double *closest, double *costs, uint32_t *closer);

    // The rows' weighted sum of `closest`, or their weight if that is NULL.
    double (*mass)(const fc_sample *x, fc_range rows, const double *closest);
} fc_trials_kernels;

FC_DECLARE_KERNELS(trials)
