// Tiles of exact dot products between rows and panels of 7- or 8-bit integers (see rounding.h).
//
// x86 multiplies unsigned by signed bytes and adds neighbours into 16 bits. To widen each
// result would halve the speed, so a run of FC_BYTE_RUN columns is added up in 16 bits first.
// Two things make that exact. The sums wrap, so only their final values must fit, and the rows'
// bias can be taken off in advance: the panel holds the sums to start each run from. And
// rounding keeps the norm of the columns that share a sum under 181, so by Cauchy-Schwarz the
// sum is under 2^15.
//
// Where one instruction adds four products into 32 bits (AVX-512 VNNI, Arm's dot product), it
// takes the place of the 16-bit sums, and the whole row is one run. With VNNI neither limit
// applies, so the integers get their eighth bit.
#pragma once

#include "kernels/dots.h"
#include "kernels/rounding.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

typedef uint16_t short_sums __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t signed_shorts __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));

typedef long long x86_ints
    __attribute__((vector_size(VECTOR_BYTES))); // as intrinsics take them

enum { RUN_WORDS = FC_BYTE_RUN / 4 };

FC_INLINE words load_words(const void *from) { return (words)fload(from); }

FC_INLINE words splat_word(const void *from) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return word + (words){0};
}

FC_INLINE bool has_dot_instruction(void) {
#if defined(__AVX512F__)
    return __builtin_cpu_supports("avx512vnni");
#elif defined(__ARM_FEATURE_DOTPROD)
    return true;
#elif defined(__aarch64__) && defined(__linux__)
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
    return false;
#endif
}

// A byte holds this plus an integer of smaller magnitude. The eighth bit leaves a quarter of
// the candidates on embeddings. It needs VNNI's unsigned rows, and sums that fit in 32 bits.
FC_INLINE uint8_t byte_bias(fc_index d) {
    return VECTOR_BYTES == 64 && has_dot_instruction() && d <= 1 << 17 ? 128 : 64;
}

// In assembly, since an intrinsic cannot be inlined into code that is built to run without it.
FC_INLINE words dot_instruction(words sums, words biased, words panel) {
#if defined(__AVX512F__)
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(biased), "v"(panel));
#elif defined(__ARM_FEATURE_DOTPROD)
    sums = (words)vdotq_s32((int32x4_t)sums, (int8x16_t)biased, (int8x16_t)panel);
#elif defined(__aarch64__) && defined(__linux__)
    __asm__(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
            : "+w"(sums)
            : "w"(biased), "w"(panel));
#else
    (void)biased;
    (void)panel;
#endif
    return sums;
}

// The products of each pair of neighbouring bytes, added into 16 bits.
FC_INLINE short_sums pair_products(words biased, words panel) {
#ifdef __AVX2__
    return (short_sums)X86(maddubs_epi16)((x86_ints)biased, (x86_ints)panel);
#else
    const short_sums low = (short_sums)((signed_shorts)((short_sums)panel << 8) >> 8);
    const short_sums high = (short_sums)((signed_shorts)panel >> 8);
    return ((short_sums)biased & 255) * low + ((short_sums)biased >> 8) * high;
#endif
}

// Adds the two 16-bit sums in each word.
FC_INLINE fmask widen_sums(short_sums sums) {
#ifdef X86
    return (fmask)X86(madd_epi16)((x86_ints)sums, X86(set1_epi16)(1));
#else
    return ((fmask)((words)sums << 16) >> 16) + ((fmask)sums >> 16);
#endif
}

// Where a panel's values are followed by the sums that its runs start from.
FC_INLINE fc_index starting_sums_at(fc_index d) {
    return fc_round_up(fc_chunks(d, 4), 4) * VECTOR_BYTES;
}

FC_INLINE void multiply_in_32_bits(int tall, int wide, const uint8_t *const *rows,
                                   const uint8_t *const *panels, fc_index d,
                                   fmask dots[][DOT_WIDE]) {
    words sums[DOT_TALL][DOT_WIDE];
    UNROLL
    for (int r = 0; r < tall; r++) {
        UNROLL
        for (int v = 0; v < wide; v++)
            sums[r][v] = load_words(panels[v] + starting_sums_at(d));
    }
    for (fc_index w = 0; w < fc_chunks(d, 4); w++) {
        UNROLL
        for (int r = 0; r < tall; r++) {
            const words biased = splat_word(rows[r] + 4 * w);
            UNROLL
            for (int v = 0; v < wide; v++)
                sums[r][v] = dot_instruction(sums[r][v], biased,
                                             load_words(panels[v] + w * VECTOR_BYTES));
        }
    }
    UNROLL
    for (int r = 0; r < tall; r++) {
        UNROLL
        for (int v = 0; v < wide; v++)
            dots[r][v] = (fmask)sums[r][v];
    }
}

// Adds one run's products to `dots`.
FC_INLINE void add_run(int tall, int wide, const uint8_t *const *rows,
                       const uint8_t *const *panels, fc_index d, fc_index run,
                       fmask dots[][DOT_WIDE]) {
    short_sums sums[DOT_TALL][DOT_WIDE];
    UNROLL
    for (int r = 0; r < tall; r++) {
        UNROLL
        for (int v = 0; v < wide; v++)
            sums[r][v] =
                (short_sums)load_words(panels[v] + starting_sums_at(d) + run * VECTOR_BYTES);
    }
    const fc_range span = fc_chunk(run, RUN_WORDS, fc_chunks(d, 4));
    for (fc_index w = span.begin; w < span.end; w++) {
        UNROLL
        for (int r = 0; r < tall; r++) {
            const words biased = splat_word(rows[r] + 4 * w);
            UNROLL
            for (int v = 0; v < wide; v++) {
                sums[r][v] += pair_products(biased, load_words(panels[v] + w * VECTOR_BYTES));
            }
        }
    }
    UNROLL
    for (int r = 0; r < tall; r++) {
        UNROLL
        for (int v = 0; v < wide; v++)
            dots[r][v] += widen_sums(sums[r][v]);
    }
}

// dots[r][v] = the products of the values rows[r] with the FLOAT_LANES points of panels[v].
FC_INLINE void byte_tile(int tall, int wide, const uint8_t *const *rows,
                         const uint8_t *const *panels, fc_index d, fmask dots[][DOT_WIDE]) {
    if (__builtin_expect(has_dot_instruction(), 1)) {
        multiply_in_32_bits(tall, wide, rows, panels, d, dots);
        return;
    }
    UNROLL
    for (int r = 0; r < tall; r++) {
        UNROLL
        for (int v = 0; v < wide; v++)
            dots[r][v] = (fmask){0};
    }
    for (fc_index run = 0; run < fc_chunks(d, FC_BYTE_RUN); run++)
        add_run(tall, wide, rows, panels, d, run, dots);
}
