// The loops are plain and free of branches, for the compiler to turn into vector code.
#include "kernels/widen.h"

typedef union {
    uint32_t bits;
    float value;
} float_bits;

// A float16 has 5 bits of exponent and 10 of fraction, where a float32 has 8 and 23.
FC_INLINE float from_float16(uint16_t half) {
    const uint32_t sign = (uint32_t)(half & 0x8000) << 16, rebias = (127 - 15) << 23;
    const int32_t size = half & 0x7fff;
    const uint32_t is_subnormal = -(uint32_t)(size < 0x0400);
    const uint32_t is_special = -(uint32_t)(size >= 0x7c00); // infinity or NaN
    const uint32_t normal = ((uint32_t)size << 13) + rebias + (is_special & rebias);
    const uint32_t subnormal = (float_bits){.value = (float)size * 0x1p-24f}.bits;
    return (float_bits){sign | (is_subnormal & subnormal) | (~is_subnormal & normal)}.value;
}

FC_INLINE float from_bfloat16(uint16_t half) {
    return (float_bits){(uint32_t)half << 16}.value;
}

#define CONVERT(type, decode)                                                                  \
    for (fc_index k = 0; k < count; k++)                                                       \
        out[k] = decode(((const type *)from)[k]);                                              \
    break

#define DEFINE_WIDENING(name, real)                                                            \
    FC_INLINE void name##_values(const void *restrict from, fc_dtype dtype, fc_index count,    \
                                 real *restrict out) {                                         \
        switch (dtype) {                                                                       \
        case FC_FLOAT64: CONVERT(double, (real));                                              \
        case FC_FLOAT32: CONVERT(float, (real));                                               \
        case FC_FLOAT16: CONVERT(uint16_t, from_float16);                                      \
        case FC_BFLOAT16: CONVERT(uint16_t, from_bfloat16);                                    \
        case FC_UINT8: CONVERT(uint8_t, (real));                                               \
        case FC_INT8: CONVERT(int8_t, (real));                                                 \
        }                                                                                      \
    }                                                                                          \
    static void name(const fc_rows *rows, fc_range run, real *out, fc_index stride) {          \
        /* Rows that lie end to end on both sides make one long loop. */                       \
        const bool is_flat = !fc_is_sparse(rows) && !rows->list && stride == rows->d;          \
        const fc_index step = is_flat ? fc_length(run) : 1;                                    \
        for (fc_index i = run.begin; i < run.end; i += step, out += stride) {                  \
            if (!fc_is_sparse(rows)) {                                                         \
                name##_values(fc_row_bytes(rows, i), rows->dtype, step * rows->d, out);        \
                continue;                                                                      \
            }                                                                                  \
            const fc_sparse_row row = fc_nonzeros(rows, i);                                    \
            memset(out, 0, (size_t)rows->d * sizeof *out);                                     \
            for (fc_index e = 0; e < row.count; e++)                                           \
                out[row.columns[e]] = (real)row.values[e];                                     \
        }                                                                                      \
    }

DEFINE_WIDENING(to_float64, double)
DEFINE_WIDENING(to_float32, float)

FC_KERNEL_TABLE(widen) = {to_float64, to_float32};
