// Finds the nearest centre of each row in a batch by measuring every distance in float64.
#pragma once

#include "kernels/assign.h"

typedef struct {
    // Sets the batch's slots to the centres' own numbers, and returns how many moves it left in
    // the scratch, if that takes them; or FC_NONE if a row's distances are not finite. It needs
    // no copies, bounds or other scratch.
    fc_index (*assign)(const fc_assignment *);
} fc_exhaustive_kernels;

FC_DECLARE_KERNELS(exhaustive)
