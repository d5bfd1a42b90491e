// Elementary functions and bit counts on vectors, from basic operations alone, so that every
// instruction set gives the same bits.
#pragma once

#include "kernels/simd.h"

#define LN2_HIGH 0x1.62e42feep-1 // short enough that its products with exponents are exact
#define LN2_LOW 0x1.a39ef35793c76p-33

// For whole numbers below 2^51 in size, through the bits of a double whose last place is 1.
#define WHOLE 0x1.8p52
FC_INLINE vec to_double(ivec whole) { return (vec)(whole + (ivec)splat(WHOLE)) - WHOLE; }
FC_INLINE vec nearest_whole(vec x) { return (x + WHOLE) - WHOLE; }
FC_INLINE vec two_to(vec whole) { return (vec)(((uvec)(whole + WHOLE) + 1023) << 52); }

// log x for finite x > 0, within 2 ulp; finite at 0. With x = m 2^e and m within a factor
// sqrt(2) of 1, log m = 2 atanh((m - 1) / (m + 1)).
FC_INLINE vec logarithm(vec x) {
    ivec tiny = x < DBL_MIN;
    uvec bits = (uvec)(x * choose(tiny, splat(0x1p64), splat(1)));
    uvec exponent = (bits + ((uvec)splat(1) - (uvec)splat(0x1.6a09e667f3bcdp-1))) >> 52;
    vec m = (vec)(bits - ((exponent - 1023) << 52));
    vec e = to_double((ivec)exponent) - choose(tiny, splat(1023 + 64), splat(1023));
    vec s = (m - 1) / (m + 1), s2 = s * s, series = splat(2.0 / 19);
    UNROLL
    for (int k = 17; k >= 3; k -= 2)
        series = series * s2 + 2.0 / k;
    return e * LN2_HIGH + (2 * s + (s * s2 * series + e * LN2_LOW));
}

// e^x = 2^k e^r with r within log(2) / 2 of 0. Overflow and underflow raise their flags.
FC_INLINE vec exponential(vec x) {
    x = greater(splat(-800), lesser(splat(800), x));
    vec k = nearest_whole(x * 0x1.71547652b82fep0), half = nearest_whole(k * 0.5);
    vec r = (x - k * LN2_HIGH) - k * LN2_LOW;
    double factorial = 479001600; // 12!
    vec series = splat(1 / factorial);
    UNROLL
    for (int term = 12; term >= 1; term--) {
        factorial /= term;
        series = series * r + 1 / factorial;
    }
    return series * two_to(half) * two_to(k - half);
}

// x^p for x >= 0 and p > 0.
FC_INLINE vec power(vec x, double p) {
    ivec ordinary = (x > 0) & (x < INFINITY);
    return choose(ordinary, exponential(p * logarithm(choose(ordinary, x, splat(1)))), x);
}

// sin x for |x| <= pi / 2, by Taylor's series.
FC_INLINE vec sine(vec x) {
    const vec square = x * x;
    vec series = splat(1);
    UNROLL
    for (int k = 22; k >= 2; k -= 2)
        series = 1 - series * (square * (1.0 / (k * (k + 1))));
    return x * series;
}

// atan x for |x| <= tan(pi / 8), by Taylor's series. Its terms of either sign are summed apart,
// which halves the wait for each product.
FC_INLINE vec small_arctangent(vec x) {
    const vec square = x * x, fourth = square * square;
    vec added = splat(1.0 / 41), taken = splat(1.0 / 39);
    UNROLL
    for (int k = 37; k >= 5; k -= 4) {
        added = added * fourth + 1.0 / k;
        taken = taken * fourth + 1.0 / (k - 2);
    }
    return x + x * (fourth * added - square * taken);
}

FC_INLINE ivec count_bits(uvec x) {
    x -= (x >> 1) & 0x5555555555555555;
    x = (x & 0x3333333333333333) + ((x >> 2) & 0x3333333333333333);
    x = (x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f;
#ifdef X86
    typedef long long bytes __attribute__((vector_size(VECTOR_BYTES)));
    return (ivec)X86(sad_epu8)((bytes)x, (bytes){0});
#else
    return (ivec)vpaddlq_u32(vpaddlq_u16(vpaddlq_u8((uint8x16_t)x)));
#endif
}
