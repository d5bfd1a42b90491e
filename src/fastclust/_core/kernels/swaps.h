// What rows add to the loss of k-medoids, for many candidate medoids at once.
#pragma once

#include "base/cpu.h"
#include "distance/sheet.h"

// A row's two nearest medoids, as slots, and its distances from them.
typedef struct {
    double first, second;
    fc_index nearest, runner_up;
} fc_seat;

// An account is a table of FC_SHEET columns, one for each candidate. Line 0 is the loss once
// the candidate is added. Line 1 + m, if `swapping`, is what removing slot m then adds to that.
typedef struct {
    // Adds `sign` times the terms of a sheet's rows. False if any of its first `columns`
    // columns holds a distance that is negative or not finite.
    bool (*post)(const double *sheet, fc_index rows, fc_index columns, const fc_seat *seats,
                 double sign, bool swapping, double *account);

    // Each candidate's lowest loss over the slots, or on being added if there are none.
    void (*lowest)(const double *account, fc_index slots, double *losses);
} fc_swaps_kernels;

FC_DECLARE_KERNELS(swaps)
