#include "base/heap.h"

static void put(fc_heap *heap, fc_index at, fc_best entry) {
    heap->entries[at] = entry;
    heap->position[entry.index] = at;
}

// Stores `entry` at position `at`, or as far below it as smaller children require.
static void sift_down(fc_heap *heap, fc_index at, fc_best entry) {
    const fc_best *entries = heap->entries;
    while (2 * at + 1 < heap->size) {
        fc_index left = 2 * at + 1;
        bool right_wins =
            left + 1 < heap->size && entries[left + 1].value < entries[left].value;
        fc_index child = left + right_wins;
        if (!(entries[child].value < entry.value))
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
        if (!(entry.value < heap->entries[parent].value))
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
    fc_index at = heap->position[item];
    if (value < heap->entries[at].value)
        sift_up(heap, at, (fc_best){value, item});
    else
        sift_down(heap, at, (fc_best){value, item});
}
