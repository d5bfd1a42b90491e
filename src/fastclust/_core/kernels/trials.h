// What a round of k-means++ asks about its candidates for the next centre.
#pragma once

#include "kernels/rounding.h"
#include "kernels/row_list.h"

enum {
    FC_MAX_TRIALS = 32,
    FC_MAX_TRIAL_ROWS = 2048,
    FC_MAX_TRIAL_PAIRS = 2 * FC_MAX_TRIAL_ROWS
};

// A block of up to FC_MAX_TRIAL_ROWS rows in a round.
typedef struct {
    fc_rows x;
    fc_row_list rows;      // those that a candidate might take
    const double *weights; // by row; NULL if all are 1
    const double *closest; // by row: the squared distance to the centres so far
    fc_targets candidates;
} fc_trial;

// The listed rows and candidates that the byte filter could not rule out.
typedef struct {
    fc_index count;
    struct {
        int16_t at, candidate; // `at` is the row's place in the list
    } pairs[FC_MAX_TRIAL_PAIRS + 64];
    double distances[FC_MAX_TRIAL_PAIRS + FC_ACCUMULATORS];
    double terms[FC_MAX_TRIAL_ROWS + FC_ACCUMULATORS]; // scratch
} fc_survivors;

typedef struct {
    // Each listed row's squared distance to its nearest candidate, or its `closest`, if that is
    // given and less.
    void (*nearest)(const fc_trial *, double *out);

    // For each candidate, the listed rows' weighted sum of `closest` if it were a centre. With
    // a list, each row gets a bit in `closer` for every candidate that is closer.
    void (*costs)(const fc_trial *, double *costs, uint32_t *closer);

    // Lists the survivors, from the byte copies of the block's rows and of the candidates.
    // False if they are more than `most`, which is at most FC_MAX_TRIAL_PAIRS.
    bool (*filter)(const fc_trial *, const fc_copy_format *, const char *copies,
                   const char *panels, fc_index most, fc_survivors *);

    // The bits of costs(), from the survivors' distances alone.
    void (*filtered_costs)(const fc_trial *, fc_survivors *, double *costs, uint32_t *closer);

    // The weighted sum of `closest`. Either array may be NULL, for ones.
    double (*mass)(const double *closest, const double *weights, fc_index count);
} fc_trials_kernels;

FC_DECLARE_KERNELS(trials)
