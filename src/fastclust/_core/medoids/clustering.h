// The state of a k-medoids search: the medoids so far, each row's two nearest, and the loss.
// A move changes it, by adding a medoid or by swapping one for another row.
#pragma once

#include "medoids/nearest.h"

typedef struct {
    fc_job *job;
    const fc_source *source;
    const double *weights; // NULL if all are 1
    fc_index n;

    fc_index k;
    fc_index *medoids; // by slot
    bool *is_medoid;   // by row
    fc_nearest_medoids current;
    double loss;
    double tolerance; // losses that differ by less than this share may differ by rounding alone

    // What the last move did: the rows whose terms it changed, and all rows as they were.
    fc_index *changed;
    fc_index n_changed;
    fc_nearest_medoids previous;

    int workers;
    fc_tile *tiles; // one a worker
    fc_block all_rows;
    struct fc_move_scratch *scratch; // one a worker
} fc_clustering;

typedef enum { FC_ADD_MEDOID, FC_SWAP_MEDOID } fc_move_kind;

// Puts `row` in `slot`: in place of that medoid, or as one more if the slot is k.
typedef struct {
    fc_index row, slot;
    double loss; // afterwards
} fc_medoid_move;

// Starts with no medoids, and room for `capacity` of them in `medoids`.
fc_clustering fc_clustering_new(fc_job *job, const fc_source *source, const double *weights,
                                fc_index *medoids, fc_index capacity, int workers);

// Takes the first k rows that are already in `medoids`.
void fc_clustering_start(fc_clustering *c, fc_index k);

// The best move of that kind that makes `row` a medoid, from n fresh distances. Of tied swaps,
// it is the one that removes the lowest row.
fc_medoid_move fc_evaluate_move(const fc_clustering *c, int worker, fc_index row,
                                fc_move_kind kind);

// A swap must bring the loss below this. If rounding counted as a gain, a search could cycle.
FC_INLINE double fc_loss_to_beat(const fc_clustering *c) {
    return c->loss * (1 - c->tolerance);
}

// Fails the job if a swap does not lower the loss as it was found to.
void fc_make_move(fc_clustering *c, fc_medoid_move move);
