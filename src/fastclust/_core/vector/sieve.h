// The state that sieve.c, which decides in float64, shares with sweep.c, which screens in
// float32.
#pragma once

#include "kernels/screen.h"
#include "vector/search.h"

enum { FC_LISTED = 8 };

// Lower bounds on the costs of some slots, in ascending order. No cluster that is made of other
// slots alone costs less than the last bound.
typedef struct {
    float bound[FC_LISTED]; // in the sweep's units; infinite where the list is not full
    int32_t slot[FC_LISTED];
} fc_shortlist;

typedef struct {
    fc_search search;

    // By slot.
    fc_shortlist *lists;
    double **offset; // `zeros` until the slot has merged
    fc_index *heir;  // the slot into which a dead one has merged
    int32_t *column;
    float *rows, *floors;

    double *zeros, *unused_offsets;
    fc_index *queue; // slots that need a sweep
    const fc_pair *pairs;
    fc_index count; // of the items in the current parallel loop

    // float32 coordinates are scale (x - centre), and a cost of 1 is `unit` in their terms.
    double *centre, scale, unit, lightest;

    // By column: the live slots, and some that have died since they were packed.
    fc_index columns;
    int32_t *slot, *label;
    float *panels, *floor, *lightness, *limit;
} fc_sieve;

FC_INLINE fc_centroid fc_sieve_centroid(const fc_sieve *s, fc_index slot) {
    return (fc_centroid){fc_anchor(s->search.clusters, slot), s->offset[slot]};
}

// Adds the exact cost between two slots to a search from the first. On a tie the slot whose
// number differs least, bit by bit, wins, so that tied clusters do not all choose the same one;
// the finding's index is that difference.
void fc_sieve_try(const fc_sieve *s, fc_index slot, fc_index other, fc_finding *f, int worker);

// Chooses the centre and scale, and packs every slot.
void fc_sweep_open(fc_sieve *s);

// Brings the float32 copies up to date with a merge. Safe for several pairs at once.
void fc_sweep_update(fc_sieve *s, fc_pair pair);

// Makes new shortlists for the first `count` slots in the queue, and perhaps for others.
void fc_sweep_shortlists(fc_sieve *s, fc_index count);

// Settles those slots, by trying every cluster that float32 cannot rule out.
void fc_sweep_exactly(fc_sieve *s, fc_index count);
