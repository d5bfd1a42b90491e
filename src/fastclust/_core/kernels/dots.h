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
#if VECTOR_BYTES == 64
#define EVERY_OTHER(p)                                                                         \
    p, p + 2, p + 4, p + 6, p + 8, p + 10, p + 12, p + 14, p + 16, p + 18, p + 20, p + 22,     \
        p + 24, p + 26, p + 28, p + 30
#elif VECTOR_BYTES == 32
#define EVERY_OTHER(p) p, p + 2, p + 4, p + 6, p + 8, p + 10, p + 12, p + 14
#else
#define EVERY_OTHER(p) p, p + 2, p + 4, p + 6
#endif
    UNROLL
    for (int count = FLOAT_LANES / 2; count > 0; count /= 2) {
        UNROLL
        for (int r = 0; r < count; r++) {
            fvec a = vectors[2 * r], b = vectors[2 * r + 1];
            vectors[r] = combine(__builtin_shufflevector(a, b, EVERY_OTHER(0)),
                                 __builtin_shufflevector(a, b, EVERY_OTHER(1)));
        }
    }
    return vectors[0];
#undef EVERY_OTHER
}

FC_INLINE fvec least_of_each(fvec vectors[FLOAT_LANES]) { return fold_each(vectors, flesser); }
