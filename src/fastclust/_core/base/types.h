// The vocabulary of the core: indexes, ranges and a little arithmetic on them.
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define FC_INLINE static inline __attribute__((always_inline))

typedef int64_t fc_index;

// Half-open.
typedef struct {
    fc_index begin, end;
} fc_range;

// A candidate in a search for the smallest value.
typedef struct {
    double value;
    fc_index index;
} fc_best;

#define FC_NONE ((fc_index)(-1))
#define FC_NO_BEST ((fc_best){INFINITY, FC_NONE})

FC_INLINE fc_index fc_min(fc_index a, fc_index b) { return a < b ? a : b; }
FC_INLINE fc_index fc_max(fc_index a, fc_index b) { return a > b ? a : b; }
FC_INLINE fc_index fc_clamp(fc_index a, fc_index low, fc_index high) {
    return fc_max(low, fc_min(a, high));
}

// Unlike fmin and fmax these are one instruction. A NaN in `a` gives `b`.
FC_INLINE double fc_lesser(double a, double b) { return a < b ? a : b; }
FC_INLINE double fc_greater(double a, double b) { return a > b ? a : b; }

FC_INLINE fc_index fc_chunks(fc_index count, fc_index size) {
    return (count + size - 1) / size;
}
FC_INLINE fc_index fc_round_up(fc_index count, fc_index size) {
    return fc_chunks(count, size) * size;
}

// The k-th run of `size` items out of `count`.
FC_INLINE fc_range fc_chunk(fc_index k, fc_index size, fc_index count) {
    return (fc_range){fc_min(k * size, count), fc_min((k + 1) * size, count)};
}

FC_INLINE fc_index fc_length(fc_range range) { return range.end - range.begin; }

// Ties go to the lower index, so the order in which candidates arrive does not matter.
FC_INLINE bool fc_beats(fc_best a, fc_best b) {
    return a.value < b.value || (a.value == b.value && a.index < b.index);
}

FC_INLINE fc_best fc_better(fc_best a, fc_best b) { return fc_beats(a, b) ? a : b; }
