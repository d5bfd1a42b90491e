// Running estimates of the loss after each move, for a window of the candidates.
//
// Pricing all k swaps of a candidate in one pass over the rows is FastPAM1 (Schubert and
// Rousseeuw 2021, arXiv 2008.05171). After a move, only the terms of rows whose seats changed
// are replaced. That lets rounding errors build up, so estimates only rule candidates out.
#pragma once

#include "medoids/seating.h"

typedef struct {
    fc_seating *seating;
    const fc_index *candidates;
    fc_index slots;    // 0 while medoids are being added
    fc_index capacity; // of a window; a multiple of FC_TILE
    fc_range window;
    double *accounts;
    double *losses;         // by candidate: the estimate for its best move
    double ceiling;         // bounds the sums, as they stand
    double drift;           // a bound on the error from replacing terms
    struct fc_flaws *flaws; // by worker
    bool negatives_pass;
} fc_ledger;

fc_ledger fc_ledger_new(fc_seating *seating, const fc_index *candidates, fc_index n_candidates,
                        fc_index slots, fc_index capacity);

// Prices a window, which begins at a multiple of FC_TILE, from nothing. Fails the job if one
// of its candidates has a distance that is not finite, or is negative beyond rounding.
void fc_ledger_open(fc_ledger *ledger, fc_range window);

// Follows the seating's last move, for the window's candidates from `first` on.
void fc_ledger_follow(fc_ledger *ledger, fc_index first);

// Bounds on a candidate's quote. It and a new estimate each err by a quarter of `rounding`.
FC_INLINE double fc_at_least(const fc_ledger *ledger, fc_index candidate) {
    double estimate = ledger->losses[candidate] - ledger->drift;
    return fc_greater(estimate * (1 - 0.625 * ledger->seating->rounding), 0);
}
FC_INLINE double fc_at_most(const fc_ledger *ledger, fc_index candidate) {
    return (ledger->losses[candidate] + ledger->drift) * (1 + 3 * ledger->seating->rounding);
}
