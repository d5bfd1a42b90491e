// Tiles of float32 dot products, for filters that rule out most candidates before float64
// decides among the rest. k-means and the neighbour search both inline this.
#pragma once

#include "kernels/simd.h"

// The largest tile that stays in registers.
enum { DOT_TALL = 6, DOT_WIDE = REGISTERS / 8 };

// dots[r][v] = the products of rows[r] with the FLOAT_LANES points of panels[v], in which
// feature k of lane l is at k * FLOAT_LANES + l. Each is within d 2^-24 / (1 - d 2^-24) times
// |x| |y| of the exact product of the float32 values, if nothing underflows or overflows.
FC_INLINE void dot_tile(int tall, int wide, const float *const *rows,
                        const float *const *panels, fc_index d, fvec dots[][DOT_WIDE]) {
    UNROLL
    for (int r = 0; r < tall; r++) {
        UNROLL
        for (int v = 0; v < wide; v++)
            dots[r][v] = (fvec){0};
    }
    for (fc_index k = 0; k < d; k++) {
        UNROLL
        for (int r = 0; r < tall; r++) {
            fvec x = fsplat(rows[r][k]);
            UNROLL
            for (int v = 0; v < wide; v++)
                dots[r][v] = fmuladd(x, fload(panels[v] + k * FLOAT_LANES), dots[r][v]);
        }
    }
}
