// Estimates of the loss after each candidate's best move, kept up to date from move to move.
//
// One pass over the rows gives the costs of all k swaps of a candidate: that is FastPAM1
// (Schubert and Rousseeuw 2021, arXiv 2008.05171). After a move, only the rows that it changed
// are read again, to subtract their old terms and add their new ones. Rounding errors build up
// that way, so the estimates only rule candidates out, and fc_evaluate_move() decides.
//
// A candidate takes k + 1 sums. They are held for one window of the candidates at a time.
#pragma once

#include "medoids/clustering.h"

typedef struct {
    fc_clustering *clustering;
    const fc_index *candidates;
    fc_index n_candidates;
    fc_index slots;    // k, or 0 while medoids are being added
    fc_index capacity; // of a window; a multiple of FC_TILE
    fc_range window;
    double *tables;    // a cost table (kernels/swaps.h) for every FC_TILE of the window
    double *estimates; // by candidate

    double cap;       // on what one row may cost
    double magnitude; // no sum in the tables is larger
    double error;     // a bound on what updates have added to the error of any estimate

    struct fc_invalid_distances *invalid; // one a worker
    bool negatives_are_rounding;
} fc_swap_costs;

// A window takes at most about `max_sums` doubles.
fc_swap_costs fc_swap_costs_new(fc_clustering *clustering, fc_move_kind kind,
                                const fc_index *candidates, fc_index n_candidates,
                                fc_index max_sums);

// Computes a window, which begins at a multiple of FC_TILE. Fails the job if one of its
// candidates has a distance that is not finite, or is negative by more than rounding.
void fc_swap_costs_compute(fc_swap_costs *costs, fc_range window);

// Takes in the clustering's last move, for the window's candidates from `first` on.
void fc_swap_costs_update(fc_swap_costs *costs, fc_index first);

// Bounds on the loss that fc_evaluate_move() would find. Its sum and a newly computed estimate
// each err by up to a quarter of the tolerance.
FC_INLINE double fc_loss_at_least(const fc_swap_costs *costs, fc_index candidate) {
    const double estimate = costs->estimates[candidate] - costs->error;
    return fc_greater(estimate * (1 - 0.625 * costs->clustering->tolerance), 0);
}

// This one also covers every loss that is tied with the candidate's. It holds only for moves
// that lower the loss, as the cap makes worse ones look less bad.
FC_INLINE double fc_loss_at_most(const fc_swap_costs *costs, fc_index candidate) {
    const double estimate = costs->estimates[candidate] + costs->error;
    return estimate * (1 + 3 * costs->clustering->tolerance);
}
