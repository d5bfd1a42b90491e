#include "kernels/min_plus.h"

#include "kernels/simd.h"

enum { ROWS = 4, VECTORS = REGISTERS / 8, COLUMNS = VECTORS * LANES };

static void lower(const double *a, const double *b, fc_index depth, double *c) {
    vec least[ROWS * VECTORS];
    UNROLL
    for (int at = 0; at < ROWS * VECTORS; at++)
        least[at] = load(c + at * LANES);
    for (fc_index k = 0; k < depth; k++, a += ROWS, b += COLUMNS) {
        UNROLL
        for (int v = 0; v < VECTORS; v++) {
            vec negated = -load(b + v * LANES); // so that the sums can leave the busy adders
            UNROLL
            for (int i = 0; i < ROWS; i++)
                least[i * VECTORS + v] =
                    lesser(difference(splat(a[i]), negated), least[i * VECTORS + v]);
        }
    }
    UNROLL
    for (int at = 0; at < ROWS * VECTORS; at++)
        store(c + at * LANES, least[at]);
}

FC_KERNEL_TABLE(min_plus) = {ROWS, COLUMNS, lower};
