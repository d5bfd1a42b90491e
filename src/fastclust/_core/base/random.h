#pragma once

#include "base/types.h"

// The next pseudo-random number below `count`, from Knuth's linear congruential generator.
FC_INLINE fc_index fc_draw(uint64_t *state, fc_index count) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (fc_index)((double)(int64_t)(*state >> 12) * 0x1p-52 * (double)count);
}
