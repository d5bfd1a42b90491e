// What the stages of the assignment kernel share: their arguments, and lists of a batch's rows.
#pragma once

#include "kernels/assign.h"
#include "kernels/simd.h"

typedef float few_floats __attribute__((vector_size(16)));

// Copies, which stay in registers where the originals would be reloaded after every store.
typedef struct {
    fc_sample x;
    fc_centres c;
    fc_batch b;
    fc_assign_scratch s;
} work;

FC_INLINE uint64_t *wanted(const work *w, fc_index group) {
    return w->s.wanted + group * (w->b.capacity / 64);
}

FC_INLINE fc_index row_bytes(const work *w) { return w->x.d * (w->x.is_float32 ? 4 : 8); }

FC_INLINE fmask load_ints(const int32_t *from) { return (fmask)fload((const void *)from); }
FC_INLINE void store_ints(int32_t *to, fmask v) { memcpy(to, &v, sizeof v); }

// Writes first + lane for each lane whose bit is set, and returns their number. The rest of a
// vector's worth of `list` is scratch.
FC_INLINE int list_lanes(int32_t *list, unsigned bits, int32_t first) {
    typedef int32_t quad __attribute__((vector_size(16)));
    static const quad lanes[16] = {{0},    {0},       {1},       {0, 1},      {2},    {0, 2},
                                   {1, 2}, {0, 1, 2}, {3},       {0, 3},      {1, 3}, {0, 1, 3},
                                   {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    int count = 0;
    UNROLL
    for (int at = 0; at < FLOAT_LANES; at += 4) {
        quad found = lanes[bits >> at & 15] + (first + at);
        memcpy(list + count, &found, sizeof found);
        count += (int)(0x4332322132212110 >> 4 * (bits >> at & 15) & 15);
    }
    return count;
}

// Lists the set bits, and repeats the last to fill a vector.
FC_INLINE fc_index list_bits(const uint64_t *words, fc_index count, int32_t *list) {
    fc_index length = 0;
    for (int32_t first = 0; first < count; first += 64) {
        uint64_t word = words[first / 64];
        if (__builtin_popcountll(word) < 8) {
            for (; word; word &= word - 1)
                list[length++] = first + __builtin_ctzll(word);
            continue;
        }
        UNROLL
        for (int at = 0; at < 64; at += FLOAT_LANES)
            length += list_lanes(list + length, (unsigned)(word >> at), first + at);
    }
    store_ints(list + length, (length ? list[length - 1] : 0) + (fmask){0});
    return length;
}
