// Insertion into a list of candidate_list.h that is held in vectors.
#pragma once

#include "kernels/candidate_list.h"
#include "kernels/simd.h"

// The last lane of `before`, and then all but the last of `v`.
FC_INLINE vec shift_in(vec before, vec v) {
#if VECTOR_BYTES == 64
    return __builtin_shufflevector(before, v, 7, 8, 9, 10, 11, 12, 13, 14);
#elif VECTOR_BYTES == 32
    return __builtin_shufflevector(before, v, 3, 4, 5, 6);
#else
    return __builtin_shufflevector(before, v, 1, 2);
#endif
}

// Each place keeps its entry, takes the new one, or takes that of the place before.
FC_INLINE vec with_entry(vec before, vec old, double entry) {
    return greater(shift_in(before, old), lesser(old, splat(entry)));
}

FC_INLINE void insert_entry(vec *list, int vectors, double entry) {
    vec before = splat(0);
    for (int v = 0; v < vectors; v++) {
        const vec old = list[v];
        list[v] = with_entry(before, old, entry);
        before = old;
    }
}
