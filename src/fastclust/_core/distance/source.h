// Where distances come from: a stored triangle, or rows and a metric. Algorithms read either
// through blocks (block.h), and so work for every metric with no stored matrix.
#pragma once

#include "base/rows.h"
#include "distance/metric.h"

typedef struct {
    fc_index n;

    const void *stored; // NULL if distances are computed
    bool is_float32;
    bool is_square; // only the upper triangle is read

    // Encoded for the metric's formula. They are float64, except that the neighbour index's
    // searches for plain distances also take float32.
    fc_rows rows;
    fc_metric metric;
} fc_source;

FC_INLINE fc_index fc_pairs(fc_index n) { return n * (n - 1) / 2; }

// In a condensed vector, d(i, j) for i < j is at this offset plus j.
FC_INLINE fc_index fc_condensed_row(fc_index n, fc_index i) {
    return (fc_index)((uint64_t)(i * (2 * n - i - 3)) / 2) - 1;
}

FC_INLINE fc_index fc_stored_row(const fc_source *source, fc_index i) {
    return source->is_square ? i * source->n : fc_condensed_row(source->n, i);
}

FC_INLINE double fc_stored_at(const fc_source *source, fc_index offset) {
    return source->is_float32 ? ((const float *)source->stored)[offset]
                              : ((const double *)source->stored)[offset];
}

FC_INLINE double fc_stored(const fc_source *source, fc_index i, fc_index j) {
    return i == j ? 0
                  : fc_stored_at(source, fc_stored_row(source, fc_min(i, j)) + fc_max(i, j));
}

// Stored distances from `offset` on, as doubles: where they lie, or widened into `line`.
FC_INLINE const double *fc_stored_run(const fc_source *source, fc_index offset, fc_index count,
                                      double *line) {
    if (!source->is_float32)
        return (const double *)source->stored + offset;
    const float *narrow = (const float *)source->stored + offset;
    for (fc_index c = 0; c < count; c++)
        line[c] = narrow[c];
    return line;
}

FC_INLINE fc_source fc_condensed_source(const double *condensed, fc_index n) {
    return (fc_source){.n = n, .stored = condensed};
}

// Some of a computed source's points, which may repeat. Both the source and the list must
// outlive the result. For a stored source, see gather.h.
FC_INLINE fc_source fc_source_subset(const fc_source *source, const fc_index *list,
                                     fc_index count) {
    fc_source subset = *source;
    subset.n = count;
    subset.rows = fc_rows_subset(&source->rows, list, count);
    return subset;
}

// Nanoseconds a distance, roughly, when read in tiles.
FC_INLINE double fc_source_cost(const fc_source *source) {
    return source->stored ? 1 : source->metric.cost;
}
