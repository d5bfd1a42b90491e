#include "kernels/mirror.h"

#include "kernels/simd.h"

enum { AHEAD = 16 }; // columns, and rows of the mirror image, between a fetch and its use

FC_INLINE vec read_at(const fc_source *square, bool is_float32, fc_index at, fc_index next) {
    const fc_index item = is_float32 ? sizeof(float) : sizeof(double);
    __builtin_prefetch((const char *)square->stored + (at + next) * item, 0, 2);
    if (!is_float32)
        return load((const double *)square->stored + at);
    narrow_vec v;
    memcpy(&v, (const float *)square->stored + at, sizeof v);
    return __builtin_convertvector(v, vec);
}

FC_INLINE fc_imbalance compare_tiles(fc_source square, bool is_float32, fc_range band) {
    const fc_index n = square.n;
    vec largest = {0}, worst = {0}, poison = {0};
    for (fc_index left = band.begin; left < n; left += LANES)
        for (fc_index top = band.begin; top < fc_min(band.end, left + 1); top += LANES) {
            const fc_index i = fc_min(top, n - LANES), j = fc_min(left, n - LANES);
            vec image[LANES];
            UNROLL
            for (int r = 0; r < LANES; r++)
                image[r] = read_at(&square, is_float32, (j + r) * n + i, AHEAD * n);
            transpose(image);
            UNROLL
            for (int r = 0; r < LANES; r++) {
                const vec own = read_at(&square, is_float32, (i + r) * n + j, AHEAD);
                const vec off = absolute(own - image[r]);
                largest = greater(greater(absolute(own), absolute(image[r])), largest);
                worst = greater(off, worst), poison += off;
            }
        }
    const bool finite = bits_below(poison, splat(INFINITY)) == ALL_LANES;
    return (fc_imbalance){greatest_lane(largest), finite ? greatest_lane(worst) : NAN};
}

static fc_imbalance compare(const fc_source *square, fc_range band) {
    return square->is_float32 ? compare_tiles(*square, true, band)
                              : compare_tiles(*square, false, band);
}

FC_KERNEL_TABLE(mirror) = {compare};
