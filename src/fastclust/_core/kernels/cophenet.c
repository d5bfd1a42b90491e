#include "kernels/cophenet.h"

#include "kernels/simd.h"

enum { STRANDS = 8, VECTORS = STRANDS / LANES };
enum { AHEAD = 256 }; // rows are too short for the processor to fetch them in time by itself

FC_INLINE vec raised(const double *pattern, const fc_index *positions, fc_floors floors) {
    ivec is_left = iload(positions) < floors.position;
    return greater(load(pattern), choose(is_left, splat(floors.left), splat(floors.right)));
}

static void raise_row(const double *pattern, const fc_index *positions, fc_floors floors,
                      fc_index count, double *out, const double *ahead) {
    fc_index at = fc_min(count, (fc_index)(-(uintptr_t)out % VECTOR_BYTES / sizeof *out));
    store_some(out, at, raised(pattern, positions, floors)); // so that no store splits a line
    for (; at + LANES <= count; at += LANES) {
        __builtin_prefetch(pattern + at + AHEAD),
            __builtin_prefetch(ahead + (count + at) / 2, 0, 2);
        store(out + at, raised(pattern + at, positions + at, floors));
    }
    store_some(out + at, count - at, raised(pattern + at, positions + at, floors));
}

FC_INLINE vec in_units(const double *values, fc_index count, fc_units units) {
    vec v = load_some(values, count, 0) * units.scale - units.centre;
    return count < LANES ? keep(lane_numbers() < count, v) : v;
}

FC_INLINE void add_strands(const double *y, fc_units of_y, const double *z, fc_units of_z,
                           fc_index count, vec sums[3][VECTORS]) {
    UNROLL
    for (int v = 0; v < VECTORS; v++) {
        const fc_index at = v * LANES;
        vec a = in_units(y + at, count - at, of_y), b = in_units(z + at, count - at, of_z);
        sums[0][v] += a, sums[1][v] += a * a, sums[2][v] += a * b;
    }
}

static void compare(const double *y, fc_units of_y, const double *z, fc_units of_z,
                    fc_index count, double moments[3]) {
    vec sums[3][VECTORS] = {{{0}}};
    fc_index at = 0;
    for (; at + STRANDS <= count; at += STRANDS) {
        __builtin_prefetch(y + at + AHEAD), __builtin_prefetch(y + count + at / 2, 0, 2);
        add_strands(y + at, of_y, z + at, of_z, STRANDS, sums);
    }
    add_strands(y + at, of_y, z + at, of_z, count - at, sums);
    for (int m = 0; m < 3; m++)
        for (int s = 0; s < STRANDS; s++)
            moments[m] += sums[m][s / LANES][s % LANES];
}

FC_KERNEL_TABLE(cophenet) = {raise_row, compare};
