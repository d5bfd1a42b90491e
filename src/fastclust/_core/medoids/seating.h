// The medoids so far, and where every row stands to them.
#pragma once

#include "distance/tile.h"
#include "kernels/swaps.h"

typedef struct {
    fc_job *job;
    const fc_source *source;
    fc_index n, k;
    fc_index *medoids; // by slot
    bool *is_medoid;
    fc_seats seats;
    double loss, reach; // the sums of the rows' first and second distances
    double rounding;    // losses closer than this, relatively, are tied

    // The rows whose seats the last move changed, and all seats as they were.
    fc_index n_moved, *moved;
    fc_seats before;

    // Few rows are quicker to copy out than to read again and again; otherwise both are NULL.
    const double *square;       // d(i, j) is at i * stride + j
    const double *by_candidate; // likewise, with the columns in the order of the candidates
    fc_index stride;

    int workers;
    fc_tile *sheets; // unless there is a square
    fc_block everyone;
    double *scratch; // for each worker, n distances and a few sums for each slot
    fc_index scratch_size;
} fc_seating;

// Puts `row` in `slot`: in place of its medoid, or as one more if the slot is k.
typedef struct {
    fc_index row, slot;
    double loss; // afterwards
} fc_move;

// No medoids yet, and room for `capacity` of them in `medoids`.
fc_seating fc_seating_new(fc_job *job, const fc_source *source, const fc_index *candidates,
                          fc_index n_candidates, fc_index *medoids, fc_index capacity);

// Starts again from the first k of `medoids`. A tie goes to the lower slot.
void fc_seat_everyone(fc_seating *s, fc_index k);

// The best move that makes `row` a medoid, summed afresh. Of tied swaps, it
// removes the medoid in the lowest row.
fc_move fc_quote(const fc_seating *s, int worker, fc_index row, bool swapping);

void fc_make_move(fc_seating *s, fc_move move);
