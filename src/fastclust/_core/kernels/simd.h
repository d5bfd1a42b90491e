// Vectors of the widest size that this build has. Arithmetic and comparisons are the compiler's
// own operators; this file adds what they lack, and is the only one to name an instruction set.
#pragma once

#include "base/types.h"

#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#define REGISTERS 32
#define X86(operation) _mm512_##operation
#elif defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_BYTES 32
#define REGISTERS 16
#define X86(operation) _mm256_##operation
#elif defined(__SSE2__)
#include <emmintrin.h>
#define VECTOR_BYTES 16
#define REGISTERS 16
#define X86(operation) _mm_##operation
#else
#include <arm_neon.h>
#define VECTOR_BYTES 16
#define REGISTERS 32
#endif

enum { LANES = VECTOR_BYTES / 8, FLOAT_LANES = VECTOR_BYTES / 4 };

typedef double vec __attribute__((vector_size(VECTOR_BYTES)));
typedef float fvec __attribute__((vector_size(VECTOR_BYTES)));
typedef float narrow_vec __attribute__((vector_size(VECTOR_BYTES / 2))); // as many as a vec
typedef int64_t ivec __attribute__((vector_size(VECTOR_BYTES))); // or a mask, of 0 and -1
typedef int32_t fmask __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t uvec __attribute__((vector_size(VECTOR_BYTES)));

#define UNROLL _Pragma("GCC unroll 32")

FC_INLINE vec splat(double x) { return x - (vec){0}; }
FC_INLINE fvec fsplat(float x) { return x - (fvec){0}; }
FC_INLINE ivec isplat(int64_t x) { return x + (ivec){0}; }

FC_INLINE vec load(const double *from) {
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

FC_INLINE fvec fload(const float *from) {
    fvec v;
    memcpy(&v, from, sizeof v);
    return v;
}

FC_INLINE ivec iload(const int64_t *from) {
    ivec v;
    memcpy(&v, from, sizeof v);
    return v;
}

FC_INLINE void store(double *to, vec v) { memcpy(to, &v, sizeof v); }
FC_INLINE void fstore(float *to, fvec v) { memcpy(to, &v, sizeof v); }
FC_INLINE void istore(int64_t *to, ivec v) { memcpy(to, &v, sizeof v); }

FC_INLINE ivec lane_numbers(void) {
    static const int64_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
    return iload(numbers);
}

FC_INLINE vec keep(ivec mask, vec a) { return (vec)(mask & (ivec)a); }
FC_INLINE ivec ichoose(ivec mask, ivec a, ivec b) { return (mask & a) | (~mask & b); }
FC_INLINE vec choose(ivec mask, vec a, vec b) { return (vec)ichoose(mask, (ivec)a, (ivec)b); }
FC_INLINE fvec fchoose(fmask mask, fvec a, fvec b) {
    return (fvec)((mask & (fmask)a) | (~mask & (fmask)b));
}
FC_INLINE vec absolute(vec a) { return (vec)((ivec)a & INT64_MAX); }

// In `lesser` and `greater`, a NaN on either side gives `b`.
#ifdef X86
FC_INLINE vec lesser(vec a, vec b) { return X86(min_pd)(a, b); }
FC_INLINE vec greater(vec a, vec b) { return X86(max_pd)(a, b); }
FC_INLINE fvec flesser(fvec a, fvec b) { return X86(min_ps)(a, b); }
FC_INLINE fvec fgreater(fvec a, fvec b) { return X86(max_ps)(a, b); }
FC_INLINE vec root(vec a) { return X86(sqrt_pd)(a); }
FC_INLINE fvec froot(fvec a) { return X86(sqrt_ps)(a); }
#else
FC_INLINE vec lesser(vec a, vec b) { return choose(a < b, a, b); }
FC_INLINE vec greater(vec a, vec b) { return choose(a > b, a, b); }
FC_INLINE fvec flesser(fvec a, fvec b) { return fchoose(a < b, a, b); }
FC_INLINE fvec fgreater(fvec a, fvec b) { return fchoose(a > b, a, b); }
FC_INLINE vec root(vec a) { return vsqrtq_f64(a); }
FC_INLINE fvec froot(fvec a) { return vsqrtq_f32(a); }
#endif

// a * b + c, rounded once or twice as the processor prefers. Only for filters, never results.
FC_INLINE fvec fmuladd(fvec a, fvec b, fvec c) {
#if defined(__FMA__)
    return X86(fmadd_ps)(a, b, c);
#elif defined(X86)
    return a * b + c;
#else
    return vfmaq_f32(c, a, b);
#endif
}

// Exactly a - b, but on the multiply pipes, for loops that keep the adders busy.
FC_INLINE vec difference(vec a, vec b) {
#ifdef __FMA__
    return X86(fmsub_pd)(a, splat(1), b);
#else
    return a - b;
#endif
}

// x where a < b, and y elsewhere. GCC makes three instructions of fchoose() on a comparison.
FC_INLINE fmask choose_if_below(fvec a, fvec b, fmask x, fmask y) {
#if defined(__AVX512F__)
    return (fmask)_mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), (fvec)y, (fvec)x);
#else
    return (fmask)fchoose(a < b, (fvec)x, (fvec)y);
#endif
}

// One bit a lane, set where a < b or a <= b.
#if defined(__AVX512F__)
FC_INLINE unsigned bits_below(vec a, vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }
FC_INLINE unsigned bits_at_most(vec a, vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
FC_INLINE unsigned fbits_at_most(fvec a, fvec b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
}
#elif defined(X86)
FC_INLINE unsigned bits_below(vec a, vec b) { return (unsigned)X86(movemask_pd)((vec)(a < b)); }
FC_INLINE unsigned bits_at_most(vec a, vec b) {
    return (unsigned)X86(movemask_pd)((vec)(a <= b));
}
FC_INLINE unsigned fbits_at_most(fvec a, fvec b) {
    return (unsigned)X86(movemask_ps)((fvec)(a <= b));
}
#else
FC_INLINE unsigned bits_below(vec a, vec b) {
    return (unsigned)vaddvq_s64((int64x2_t)((a < b) & (ivec){1, 2}));
}
FC_INLINE unsigned bits_at_most(vec a, vec b) {
    return (unsigned)vaddvq_s64((int64x2_t)((a <= b) & (ivec){1, 2}));
}
FC_INLINE unsigned fbits_at_most(fvec a, fvec b) {
    return (unsigned)vaddvq_s32((a <= b) & (fmask){1, 2, 4, 8});
}
#endif

enum { ALL_LANES = (1 << LANES) - 1 };

FC_INLINE int first_bit(unsigned bits) { return __builtin_ctz(bits); }

// The first `count` lanes (all, if there are fewer), touching no other memory.
FC_INLINE vec load_some(const double *from, fc_index count, double filler) {
    if (count >= LANES)
        return load(from);
#ifdef __AVX512F__
    return _mm512_mask_loadu_pd(splat(filler), (__mmask8)((1u << fc_max(count, 0)) - 1), from);
#else
    vec v = splat(filler);
    for (int lane = 0; lane < count; lane++)
        v[lane] = from[lane];
    return v;
#endif
}

// The same from float32, with zeros after them.
FC_INLINE vec load_some_floats(const float *from, fc_index count) {
    narrow_vec v = {0};
    if (count >= LANES)
        memcpy(&v, from, sizeof v);
    else
        for (int lane = 0; lane < count; lane++)
            v[lane] = from[lane];
#ifdef __AVX2__
    return X86(cvtps_pd)(v); // which GCC would otherwise do in halves
#else
    return __builtin_convertvector(v, vec);
#endif
}

// The same from place k of an array of either type.
FC_INLINE vec load_some_reals(const void *from, bool is_float32, fc_index k, fc_index count) {
    return is_float32 ? load_some_floats((const float *)from + k, count)
                      : load_some((const double *)from + k, count, 0);
}

FC_INLINE void store_some(double *to, fc_index count, vec v) {
    if (count >= LANES) {
        store(to, v);
        return;
    }
#ifdef __AVX512F__
    _mm512_mask_storeu_pd(to, (__mmask8)((1u << fc_max(count, 0)) - 1), v);
#else
    for (int lane = 0; lane < count; lane++)
        to[lane] = v[lane];
#endif
}

// Copies those of eight values whose bit is set, and returns how many. It may also write the
// place after them, unless the last is chosen.
FC_INLINE int copy_chosen(const double *from, unsigned bits, double *to) {
#ifdef __AVX512F__
    int count = __builtin_popcount(bits);
    _mm512_mask_storeu_pd(to, (__mmask8)((1u << count) - 1),
                          _mm512_maskz_compress_pd((__mmask8)bits, load(from)));
#else
    int count = 0;
    UNROLL
    for (int k = 0; k < 8; k++) {
        to[count] = from[k];
        count += bits >> k & 1;
    }
#endif
    return count;
}

FC_INLINE double least_lane(vec v) {
#ifdef __AVX512F__
    return _mm512_reduce_min_pd(v);
#else
    double least = v[0];
    for (int lane = 1; lane < LANES; lane++)
        least = fc_lesser(v[lane], least);
    return least;
#endif
}

FC_INLINE double greatest_lane(vec v) { return -least_lane(-v); }

// Transposes a square of LANES vectors.
FC_INLINE void transpose(vec rows[LANES]) {
    UNROLL
    for (int step = 1; step < LANES; step *= 2) { // each step interleaves the two halves
        vec mixed[LANES];
        UNROLL
        for (int r = 0; r < LANES / 2; r++) {
            vec a = rows[r], b = rows[r + LANES / 2];
#if VECTOR_BYTES == 64
            mixed[2 * r] = __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
            mixed[2 * r + 1] = __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
#elif VECTOR_BYTES == 32
            mixed[2 * r] = __builtin_shufflevector(a, b, 0, 4, 1, 5);
            mixed[2 * r + 1] = __builtin_shufflevector(a, b, 2, 6, 3, 7);
#else
            mixed[2 * r] = __builtin_shufflevector(a, b, 0, 2);
            mixed[2 * r + 1] = __builtin_shufflevector(a, b, 1, 3);
#endif
        }
        UNROLL
        for (int r = 0; r < LANES; r++)
            rows[r] = mixed[r];
    }
}
