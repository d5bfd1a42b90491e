#include "kernels/cophenet.h"

#include "kernels/simd.h"

enum { STRANDS = 8, VECTORS = STRANDS / LANES };

static void raise_run(const int32_t *restrict values, int32_t floor, int32_t *restrict out) {
    for (int p = 0; p < FC_RUN; p++)
        out[p] = values[p] > floor ? values[p] : floor;
}

FC_INLINE vec in_units(const double *values, fc_index count, fc_units units) {
    return keep(lane_numbers() < count,
                load_some(values, count, 0) * units.scale - units.centre);
}

static void compare(const double *y, fc_units of_y, const double *z, fc_units of_z,
                    fc_index count, double moments[3]) {
    vec sums[3][VECTORS] = {{{0}}};
    for (fc_index first = 0; first < count; first += STRANDS) {
        UNROLL
        for (int v = 0; v < VECTORS; v++) {
            fc_index at = first + v * LANES;
            vec a = in_units(y + at, count - at, of_y), b = in_units(z + at, count - at, of_z);
            sums[0][v] += a, sums[1][v] += a * a, sums[2][v] += a * b;
        }
    }
    for (int m = 0; m < 3; m++)
        for (int s = 0; s < STRANDS; s++)
            moments[m] += sums[m][s / LANES][s % LANES];
}

FC_KERNEL_TABLE(cophenet) = {raise_run, compare};
