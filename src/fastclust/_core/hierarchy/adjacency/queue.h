// A priority queue in which the lower index wins a tie. Unlike base/heap.h, it takes new
// entries, and cannot change old ones.
#pragma once

#include "base/types.h"

typedef struct {
    fc_best *entries; // a binary heap; entries[0] is the least
    fc_index size;
} fc_queue;

// Stores `entry` at position `at`, or as far above it as greater parents require.
FC_INLINE void fc_queue_sift_up(fc_queue *queue, fc_index at, fc_best entry) {
    while (at > 0 && fc_beats(entry, queue->entries[(at - 1) / 2])) {
        queue->entries[at] = queue->entries[(at - 1) / 2];
        at = (at - 1) / 2;
    }
    queue->entries[at] = entry;
}

// There must be room for it.
FC_INLINE void fc_queue_push(fc_queue *queue, fc_best entry) {
    fc_queue_sift_up(queue, queue->size++, entry);
}

// The gap sinks to the bottom, with no branch to mispredict, and the last entry fills it.
FC_INLINE fc_best fc_queue_pop(fc_queue *queue) {
    fc_best *entries = queue->entries;
    const fc_best least = entries[0];
    const fc_index size = --queue->size;
    fc_index at = 0;
    while (2 * at + 2 < size) {
        __builtin_prefetch(entries + fc_min(8 * at + 7, size));
        __builtin_prefetch(entries + fc_min(8 * at + 11, size));
        const fc_best left = entries[2 * at + 1];
        const fc_best right = entries[2 * at + 2];
        const bool right_wins = (right.value < left.value) |
                                ((right.value == left.value) & (right.index < left.index));
        entries[at] = entries[2 * at + 1 + right_wins];
        at = 2 * at + 1 + right_wins;
    }
    if (2 * at + 1 < size) {
        entries[at] = entries[2 * at + 1];
        at = 2 * at + 1;
    }
    fc_queue_sift_up(queue, at, entries[size]);
    return least;
}
