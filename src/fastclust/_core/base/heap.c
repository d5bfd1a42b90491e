#include "base/heap.h"

static void put(fc_heap *heap, fc_index at, fc_best entry) {
    heap->entries[at] = entry;
    heap->position[entry.index] = at;
}

FC_INLINE bool is_less(const fc_heap *heap, fc_best a, fc_best b) {
    if (heap->exact_value && fabs(a.value - b.value) < heap->tolerance * a.value)
        return heap->exact_value(heap->context, a.index) <
               heap->exact_value(heap->context, b.index);
    return a.value < b.value;
}

// Stores `entry` at position `at`, or as far below it as smaller children require.
static void sift_down(fc_heap *heap, fc_index at, fc_best entry) {
    const fc_best *entries = heap->entries;
    while (2 * at + 1 < heap->size) {
        // A large heap misses the cache at every level, so fetch the eight entries three below.
        if (8 * at + 14 < heap->size) {
            __builtin_prefetch(&entries[8 * at + 7]);
            __builtin_prefetch(&entries[8 * at + 11]);
            __builtin_prefetch(&entries[8 * at + 14]);
        }
        fc_index left = 2 * at + 1;
        bool right_wins =
            left + 1 < heap->size && is_less(heap, entries[left + 1], entries[left]);
        fc_index child = left + right_wins;
        if (!is_less(heap, entries[child], entry))
            break;
        put(heap, at, entries[child]);
        at = child;
    }
    put(heap, at, entry);
}

// Stores `entry` at position `at`, or as far above it as larger parents require.
static void sift_up(fc_heap *heap, fc_index at, fc_best entry) {
    while (at > 0) {
        fc_index parent = (at - 1) / 2;
        if (!is_less(heap, entry, heap->entries[parent]))
            break;
        put(heap, at, heap->entries[parent]);
        at = parent;
    }
    put(heap, at, entry);
}

fc_heap fc_heap_new(fc_job *job, const double *values, fc_index count) {
    fc_heap heap = {.size = count};
    heap.entries = FC_NEW(job, fc_best, count);
    heap.position = FC_NEW(job, fc_index, count);
    if (!fc_failed(job))
        for (fc_index item = count - 1; item >= 0; item--)
            sift_down(&heap, item, (fc_best){values[item], item});
    return heap;
}

void fc_heap_pop(fc_heap *heap) {
    heap->size--;
    if (heap->size > 0)
        sift_down(heap, 0, heap->entries[heap->size]);
}

void fc_heap_update(fc_heap *heap, fc_index item, double value) {
    const fc_index at = heap->position[item];
    const fc_best entry = {value, item};
    if (at > 0 && is_less(heap, entry, heap->entries[(at - 1) / 2]))
        sift_up(heap, at, entry);
    else
        sift_down(heap, at, entry);
}
