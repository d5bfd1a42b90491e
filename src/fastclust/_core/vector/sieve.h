// What the parts of the sieve share: frames.c chooses centres, columns.c rounds to float32
// around them, sweep.c and band.c screen with those copies, and sieve.c decides in float64.
#pragma once

#include "kernels/screen.h"
#include "vector/shortlist.h"

enum { FC_FRAMES = 64 };

typedef struct {
    fc_search search;
    int listed; // entries in use in a list

    // By slot.
    fc_shortlist *lists;
    double **offset; // `zeros` until the slot has merged
    fc_index *heir;  // the slot into which a dead one has merged
    double *ceiling; // the least cost found at the last look at the list
    int32_t *column;
    uint8_t *frame;
    float *rows, *floors; // in that frame

    double *zeros, *unused_offsets;
    fc_index *queue; // slots that need a sweep
    const fc_pair *pairs;
    fc_index count; // of the items in the current parallel loop

    // float32 coordinates are scale (x - centre), and a cost of 1 is `unit` in their terms.
    fc_index frames;
    const double *centres[FC_FRAMES];
    double radii[FC_FRAMES]; // in those terms; only for single linkage in several frames
    double scale, unit, lightest;
    float blur; // an estimate below this share of its two floors says little

    // By column: the live slots, and some that have died since they were packed.
    fc_index columns, borders[FC_FRAMES + 1]; // where each frame's columns begin
    int32_t *slot, *label;
    float *panels, *floor, *lightness, *limit;
} fc_sieve;

FC_INLINE fc_centroid fc_sieve_centroid(const fc_sieve *s, fc_index slot) {
    return (fc_centroid){fc_anchor(s->search.clusters, slot), s->offset[slot]};
}

// What a floor gives up, as a share of the squared length, to cover every rounding.
FC_INLINE double fc_screen_error(fc_index d) {
    double roundings = (double)(d + 32) * 0x1p-24;
    return roundings / (1 - roundings);
}

// The float64 cost between two slots. If that is over `limit`, any lower bound that is too.
double fc_sieve_cost(const fc_sieve *s, fc_index slot, fc_index other, double limit,
                     int worker);

// Chooses the centres and the scale, and each slot's frame.
void fc_frames_open(fc_sieve *s);

// Rounds a slot's centroid in any frame, and returns its squared length there.
double fc_sieve_round(const fc_sieve *s, fc_index slot, fc_index frame, float *out);
float fc_sieve_floor(const fc_sieve *s, fc_index slot, double squared_length);

// Packs every slot.
void fc_columns_open(fc_sieve *s);

// Brings the float32 copies up to date with a merge. Safe for several pairs at once.
void fc_columns_update(fc_sieve *s, fc_pair pair);

// Before a sweep of so many rows: notes the components, or drops dead columns if that pays.
void fc_columns_tidy(fc_sieve *s, fc_index n_rows);

// Makes new shortlists for the first `count` slots in the queue, and perhaps for others.
void fc_sweep_shortlists(fc_sieve *s, fc_index count);

// Settles those slots, by trying every cluster that float32 cannot rule out.
void fc_sweep_exactly(fc_sieve *s, fc_index count);
