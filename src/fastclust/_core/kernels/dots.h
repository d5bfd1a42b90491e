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

FC_INLINE fvec fplus(fvec a, fvec b) { return a + b; }

// Lane r of the result combines the lanes of vectors[r], which are overwritten.
FC_INLINE fvec fold_each(fvec vectors[FLOAT_LANES], fvec (*combine)(fvec, fvec)) {
    // Neighbours are combined within runs of four lanes, then neighbouring runs, as those
    // shuffles are the cheapest.
#define PAIRS(p) p, p + 2, p + FLOAT_LANES, p + FLOAT_LANES + 2
#define RUN(p) 4 * (p), 4 * (p) + 1, 4 * (p) + 2, 4 * (p) + 3
#if VECTOR_BYTES == 64
#define WITHIN(p) PAIRS(p), PAIRS(p + 4), PAIRS(p + 8), PAIRS(p + 12)
#define ACROSS(p) RUN(p), RUN(p + 2), RUN(p + 4), RUN(p + 6)
#elif VECTOR_BYTES == 32
#define WITHIN(p) PAIRS(p), PAIRS(p + 4)
#define ACROSS(p) RUN(p), RUN(p + 2)
#else
#define WITHIN(p) PAIRS(p)
#define ACROSS(p) RUN(p)
#endif
    UNROLL
    for (int count = FLOAT_LANES / 2; count > 0; count /= 2) {
        UNROLL
        for (int r = 0; r < count; r++) {
            fvec a = vectors[2 * r], b = vectors[2 * r + 1];
            vectors[r] = count >= FLOAT_LANES / 4
                             ? combine(__builtin_shufflevector(a, b, WITHIN(0)),
                                       __builtin_shufflevector(a, b, WITHIN(1)))
                             : combine(__builtin_shufflevector(a, b, ACROSS(0)),
                                       __builtin_shufflevector(a, b, ACROSS(1)));
        }
    }
    return vectors[0];
#undef PAIRS
#undef RUN
#undef WITHIN
#undef ACROSS
}

FC_INLINE fvec least_of_each(fvec vectors[FLOAT_LANES]) { return fold_each(vectors, flesser); }
