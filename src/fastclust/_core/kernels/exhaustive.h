// Finds the nearest centre of each row in a batch by measuring every distance in float64.
#pragma once

#include "kernels/assign.h"

typedef struct {
    // Of the centres it reads only `k` and `exact`; of the batch, `rows`, `is_new` and `slots`;
    // and of the scratch, `moves`.
    fc_assignment *assign;
} fc_exhaustive_kernels;

FC_DECLARE_KERNELS(exhaustive)
