#include "kernels/cophenet.h"

#include "kernels/simd.h"

enum { PARTIAL_SUMS = 8, VECTORS = PARTIAL_SUMS / LANES };
enum { AHEAD = 256 }; // rows are too short for the processor to fetch them in time by itself

FC_INLINE vec cophenetic(const double *from_segment, const fc_index *positions,
                         fc_segment_exits exits) {
    const ivec is_left = iload(positions) < exits.position;
    return greater(load(from_segment), choose(is_left, splat(exits.left), splat(exits.right)));
}

static void fill_row(const double *from_segment, const fc_index *positions,
                     fc_segment_exits exits, fc_index count, double *out, const double *y) {
    // A few values come first, so that no whole vector is stored across two cache lines.
    const fc_index unaligned = (fc_index)(-(uintptr_t)out % VECTOR_BYTES / sizeof *out);
    fc_index at = fc_min(count, unaligned);
    store_some(out, at, cophenetic(from_segment, positions, exits));
    for (; at + LANES <= count; at += LANES) {
        __builtin_prefetch(from_segment + at + AHEAD);
        __builtin_prefetch(y + (count + at) / 2, 0, 2);
        store(out + at, cophenetic(from_segment + at, positions + at, exits));
    }
    store_some(out + at, count - at, cophenetic(from_segment + at, positions + at, exits));
}

// Lanes beyond `count` are 0.
FC_INLINE vec standardized(const double *values, fc_index count, fc_standardizer by) {
    const vec v = load_some(values, count, 0) * by.scale - by.centre;
    return count < LANES ? keep(lane_numbers() < count, v) : v;
}

FC_INLINE void add_to_partial_sums(const double *y, fc_standardizer for_y, const double *z,
                                   fc_standardizer for_z, fc_index count,
                                   vec sums[FC_MOMENTS][VECTORS]) {
    UNROLL
    for (int v = 0; v < VECTORS; v++) {
        const fc_index at = v * LANES;
        const vec height = standardized(z + at, count - at, for_z);
        const ivec is_joined = height < INFINITY;
        const vec a = keep(is_joined, standardized(y + at, count - at, for_y));
        const vec b = keep(is_joined, height);
        sums[FC_SUM_Y][v] += a;
        sums[FC_SUM_YY][v] += a * a;
        sums[FC_SUM_YZ][v] += a * b;
    }
}

static void add_moments(const double *y, fc_standardizer for_y, const double *z,
                        fc_standardizer for_z, fc_index count, double *moments) {
    vec sums[FC_MOMENTS][VECTORS] = {{{0}}};
    fc_index at = 0;
    for (; at + PARTIAL_SUMS <= count; at += PARTIAL_SUMS) {
        __builtin_prefetch(y + at + AHEAD);
        __builtin_prefetch(y + count + at / 2, 0, 2);
        add_to_partial_sums(y + at, for_y, z + at, for_z, PARTIAL_SUMS, sums);
    }
    add_to_partial_sums(y + at, for_y, z + at, for_z, count - at, sums);
    for (int moment = 0; moment < FC_MOMENTS; moment++)
        for (int part = 0; part < PARTIAL_SUMS; part++)
            moments[moment] += sums[moment][part / LANES][part % LANES];
}

FC_KERNEL_TABLE(cophenet) = {fill_row, add_moments};
