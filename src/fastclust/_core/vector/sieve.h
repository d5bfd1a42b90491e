// What the parts of the sieve share: frames.c chooses centres, columns.c rounds to float32
// around them, sweep.c screens with those copies, and sieve.c decides in float64.
#pragma once

#include "kernels/screen.h"
#include "vector/search.h"

// Longer lists cost more to keep, and save sweeps, which are dearer with more features.
enum { FC_SHORT_LIST = 8, FC_LONG_LIST = 16 };

enum { FC_FRAMES = 64 };

// Lower bounds on the costs of some slots, in ascending order. No cluster that is made of other
// slots alone costs less than the last bound.
//
// An entry is a float32 bound, in the sweep's units, widened to a double with the slot in the
// bits that this leaves free. So entries can be sorted by min and max, with no branch.
typedef struct {
    double entries[FC_LONG_LIST]; // infinite where the list is not full
} fc_shortlist;

FC_INLINE uint64_t fc_bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

FC_INLINE double fc_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

FC_INLINE double fc_entry(float bound, fc_index slot) {
    return fc_from_bits(fc_bits_of(bound) | (uint64_t)slot);
}

FC_INLINE double fc_entry_bound(double entry) {
    return fc_from_bits(fc_bits_of(entry) & -(uint64_t)FC_SIEVE_SLOTS);
}

FC_INLINE fc_index fc_entry_slot(double entry) {
    return (fc_index)(fc_bits_of(entry) % FC_SIEVE_SLOTS);
}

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
