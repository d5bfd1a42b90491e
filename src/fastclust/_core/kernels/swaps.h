// What rows add to the loss of k-medoids, for many candidate medoids at once.
#pragma once

#include "base/cpu.h"
#include "base/types.h"
#include "kernels/tile_shape.h"

// Each row's two nearest medoids, as slots, and its distances from them.
typedef struct {
    double *first, *second;
    fc_index *nearest, *runner_up;
} fc_seats;

enum { FC_SEAT_GROUP = 8 }; // seats are padded, with zeros, to a multiple of this

// Distances from some rows to up to FC_TILE candidates. Those of rows[r] begin at values +
// picks[r] * stride, and may be read up to a multiple of FC_PANEL.
typedef struct {
    const double *values;
    const fc_index *rows, *picks;
    fc_index stride, count, columns;
} fc_slab;

// An account is a table of FC_TILE columns, one for each candidate. Line 0 is the loss once
// the candidate is added. Line 1 + m, if `swapping`, is what removing slot m then adds to that.
typedef struct {
    // Adds `sign` times the rows' terms. False if a distance is negative or not finite.
    bool (*post)(const fc_slab *slab, const fc_seats *seats, double sign, bool swapping,
                 double *account);

    // Each candidate's lowest loss over the slots, or on being added if there are none.
    void (*lowest)(const double *account, fc_index slots, double *losses);

    // Shows n rows their distances from the medoid in `slot`. Reads whole groups.
    void (*offer)(const fc_seats *seats, fc_index n, fc_index slot, const double *distances);

    // Returns the loss once a row with these distances is added, with the same bits at any
    // vector width, and writes what the removal of each row's nearest would add to that.
    double (*price)(const fc_seats *seats, fc_index n, const double *distances, double *extras);
} fc_swaps_kernels;

FC_DECLARE_KERNELS(swaps)
