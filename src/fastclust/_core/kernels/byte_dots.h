// Tiles of exact dot products between rows and panels of 7-bit integers (see rounding.h).
//
// x86 multiplies unsigned by signed bytes and adds neighbours into 16 bits. To widen each
// result would halve the speed, so a run of FC_BYTE_RUN columns is added up in 16 bits first.
// Two things make that exact. The sums wrap, so only their final values must fit, and the rows'
// bias can be taken off in advance: the panel holds the sums to start each run from. And
// rounding keeps the norm of the columns that share a sum under 181, so by Cauchy-Schwarz the
// sum is under 2^15.
#pragma once

#include "kernels/dots.h"
#include "kernels/rounding.h"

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

// Adds the products of each two neighbouring bytes to their 16-bit sum.
FC_INLINE words add_byte_products(words sums, words biased, words panel) {
#ifdef __AVX2__
    short_sums products = (short_sums)X86(maddubs_epi16)((x86_ints)biased, (x86_ints)panel);
#else
    short_sums low = (short_sums)((signed_shorts)((short_sums)panel << 8) >> 8);
    short_sums high = (short_sums)((signed_shorts)panel >> 8);
    short_sums products = ((short_sums)biased & 255) * low + ((short_sums)biased >> 8) * high;
#endif
    return (words)((short_sums)sums + products);
}

// Adds the two 16-bit sums in each word.
FC_INLINE fmask widen_sums(words sums) {
#ifdef X86
    return (fmask)X86(madd_epi16)((x86_ints)sums, X86(set1_epi16)(1));
#else
    return ((fmask)(sums << 16) >> 16) + ((fmask)sums >> 16);
#endif
}

// Where a panel's values are followed by the sums that its runs start from.
FC_INLINE fc_index starting_sums_at(fc_index d) {
    return fc_round_up(fc_chunks(d, 4), 4) * VECTOR_BYTES;
}

// dots[r][v] = the products of the values rows[r] with the FLOAT_LANES points of panels[v].
FC_INLINE void byte_tile(int tall, int wide, const uint8_t *const *rows,
                         const uint8_t *const *panels, fc_index d, fmask dots[][DOT_WIDE]) {
    UNROLL
    for (int r = 0; r < tall; r++) {
        UNROLL
        for (int v = 0; v < wide; v++)
            dots[r][v] = (fmask){0};
    }
    const fc_index length = fc_chunks(d, 4);
    for (fc_index run = 0; run * RUN_WORDS < length; run++) {
        words sums[DOT_TALL][DOT_WIDE];
        UNROLL
        for (int r = 0; r < tall; r++) {
            UNROLL
            for (int v = 0; v < wide; v++)
                sums[r][v] = load_words(panels[v] + starting_sums_at(d) + run * VECTOR_BYTES);
        }
        const fc_range span = fc_chunk(run, RUN_WORDS, length);
        for (fc_index w = span.begin; w < span.end; w++) {
            UNROLL
            for (int r = 0; r < tall; r++) {
                const words biased = splat_word(rows[r] + 4 * w);
                UNROLL
                for (int v = 0; v < wide; v++)
                    sums[r][v] = add_byte_products(sums[r][v], biased,
                                                   load_words(panels[v] + w * VECTOR_BYTES));
            }
        }
        UNROLL
        for (int r = 0; r < tall; r++) {
            UNROLL
            for (int v = 0; v < wide; v++)
                dots[r][v] += widen_sums(sums[r][v]);
        }
    }
}
