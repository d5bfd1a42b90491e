// The arithmetic of k-medoids: what each row adds to the loss if a candidate becomes a medoid.
//
// Let a row be at d from the candidate, at d1 from its nearest medoid and at d2 from the second
// nearest. Once the candidate is added, the row costs min(d, d1). If its nearest medoid is then
// removed, it costs min(d, d2) - min(d, d1) more. Both terms are times the row's weight.
// A distance that rounding has made negative counts as 0.
#pragma once

#include "base/cpu.h"
#include "base/types.h"
#include "kernels/tile_shape.h"

// Arrays with an entry a row are padded, with zeros, to a multiple of this.
enum { FC_ROW_GROUP = 8 };

// Each row's two nearest medoids. A medoid is named by its slot, from 0 to k - 1.
typedef struct {
    fc_index *nearest, *second;
    double *to_nearest, *to_second;
} fc_nearest_medoids;

// The terms of some rows for up to FC_TILE candidates.
typedef struct {
    const double *tile;   // the distances from rows[r] begin at r * FC_TILE_STRIDE
    const fc_index *rows; // which index the weights and the nearest medoids
    fc_index n_rows, n_candidates;
    const double *weights; // NULL if all are 1
    double cap;            // no row costs more than this
    bool removal;          // whether the costs of removal are wanted
} fc_swap_terms;

// A cost table has FC_TILE columns, one a candidate. Its first line is the loss once the
// candidate is added. Line 1 + m is the further cost of removing the medoid in slot m.
typedef struct {
    // Adds the terms to the table, times a `sign` of 1 or -1. Returns false if one of the
    // distances is negative or not finite.
    bool (*add_terms)(const fc_swap_terms *terms, const fc_nearest_medoids *medoids,
                      double sign, double *table);

    // Each candidate's loss after its best swap or, if `slots` is 0, after it is added.
    void (*least_losses)(const double *table, fc_index slots, double *losses);

    // Updates the first n rows for a new medoid at these distances. An older one wins a tie.
    void (*add_medoid)(const fc_nearest_medoids *medoids, fc_index n, fc_index slot,
                       const double *distances);

    // For one candidate: returns the loss once it is added, with the same bits at any vector
    // width, and replaces each row's distance by the row's cost of removal.
    double (*loss_with)(const fc_nearest_medoids *medoids, const double *weights, fc_index n,
                        double *distances);
} fc_swaps_kernels;

FC_DECLARE_KERNELS(swaps)
