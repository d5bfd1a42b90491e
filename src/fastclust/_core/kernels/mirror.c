#include "kernels/mirror.h"

#include "kernels/simd.h"

enum { AHEAD = 16 }; // columns, and rows of the transpose, between a fetch and its use

FC_INLINE vec read_at(const fc_rows *square, bool is_float32, fc_index at, fc_index next) {
    const fc_index item = is_float32 ? sizeof(float) : sizeof(double);
    __builtin_prefetch((const char *)square->values + (at + next) * item, 0, 2);
    if (!is_float32)
        return load((const double *)square->values + at);
    narrow_vec v;
    memcpy(&v, (const float *)square->values + at, sizeof v);
    return __builtin_convertvector(v, vec);
}

FC_INLINE fc_asymmetry compare_tiles(fc_rows square, bool is_float32, fc_range rows) {
    const fc_index n = square.n;
    vec largest = {0}, worst = {0}, total = {0};
    for (fc_index left = rows.begin; left < n; left += LANES)
        for (fc_index top = rows.begin; top < fc_min(rows.end, left + 1); top += LANES) {
            const fc_index i = fc_min(top, n - LANES), j = fc_min(left, n - LANES);
            vec transposed[LANES];
            UNROLL
            for (int r = 0; r < LANES; r++)
                transposed[r] = read_at(&square, is_float32, (j + r) * n + i, AHEAD * n);
            transpose(transposed);
            UNROLL
            for (int r = 0; r < LANES; r++) {
                const vec own = read_at(&square, is_float32, (i + r) * n + j, AHEAD);
                const vec mismatch = absolute(own - transposed[r]);
                largest = greater(greater(absolute(own), absolute(transposed[r])), largest);
                worst = greater(mismatch, worst);
                total += mismatch; // which, unlike the maximum, keeps a NaN
            }
        }
    const bool finite = bits_below(total, splat(INFINITY)) == ALL_LANES;
    return (fc_asymmetry){greatest_lane(largest), finite ? greatest_lane(worst) : NAN};
}

static fc_asymmetry compare(const fc_rows *square, fc_range rows) {
    return square->dtype == FC_FLOAT32 ? compare_tiles(*square, true, rows)
                                       : compare_tiles(*square, false, rows);
}

FC_KERNEL_TABLE(mirror) = {compare};
