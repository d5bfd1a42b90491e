#include "kernels/min_plus.h"

#include "kernels/simd.h"

enum { ROWS = 4, VECTORS = REGISTERS / 8, COLUMNS = VECTORS * LANES };

static void update_tile(const double *a, const double *b, fc_index depth, double *c) {
    vec least[ROWS * VECTORS];
    UNROLL
    for (int at = 0; at < ROWS * VECTORS; at++)
        least[at] = load(c + at * LANES);
    for (fc_index k = 0; k < depth; k++) {
        UNROLL
        for (int v = 0; v < VECTORS; v++) {
            // As a - (-b), the sum runs on the multiply pipes, and leaves the adders to min.
            const vec negated = -load(b + k * COLUMNS + v * LANES);
            UNROLL
            for (int i = 0; i < ROWS; i++)
                least[i * VECTORS + v] =
                    lesser(difference(splat(a[k * ROWS + i]), negated), least[i * VECTORS + v]);
        }
    }
    UNROLL
    for (int at = 0; at < ROWS * VECTORS; at++)
        store(c + at * LANES, least[at]);
}

static void update_row(double a, const double *b, fc_index count, double *c) {
    for (fc_index j = 0; j < count; j += LANES) {
        vec sum = a + load_some(b + j, count - j, 0);
        store_some(c + j, count - j, lesser(sum, load_some(c + j, count - j, 0)));
    }
}

static double least_sum(const double *a, const double *b, fc_index count) {
    vec least = splat(INFINITY);
    for (fc_index k = 0; k < count; k += LANES)
        least = lesser(load_some(a + k, count - k, INFINITY) + load_some(b + k, count - k, 0),
                       least);
    return least_lane(least);
}

FC_KERNEL_TABLE(min_plus) = {ROWS, COLUMNS, update_tile, update_row, least_sum};
