#include "base/heap.h"

static void put(fc_heap *heap, fc_index at, fc_best entry) {
    heap->entries[at] = entry;
    heap->place[entry.index] = at;
}

static void sink(fc_heap *heap, fc_index at, fc_best entry) {
    const fc_best *entries = heap->entries;
    for (fc_index child; (child = 2 * at + 1) < heap->size; at = child) {
        child += child + 1 < heap->size && entries[child + 1].value < entries[child].value;
        if (!(entries[child].value < entry.value))
            break;
        put(heap, at, entries[child]);
    }
    put(heap, at, entry);
}

static void rise(fc_heap *heap, fc_index at, fc_best entry) {
    for (; at > 0 && entry.value < heap->entries[(at - 1) / 2].value; at = (at - 1) / 2)
        put(heap, at, heap->entries[(at - 1) / 2]);
    put(heap, at, entry);
}

fc_heap fc_heap_new(fc_job *job, const double *values, fc_index count) {
    fc_heap heap = {count, FC_NEW(job, fc_best, count), FC_NEW(job, fc_index, count)};
    if (!fc_failed(job))
        for (fc_index item = count - 1; item >= 0; item--)
            sink(&heap, item, (fc_best){values[item], item});
    return heap;
}

void fc_heap_pop(fc_heap *heap) {
    if (--heap->size > 0)
        sink(heap, 0, heap->entries[heap->size]);
}

void fc_heap_update(fc_heap *heap, fc_index item, double value) {
    fc_index at = heap->place[item];
    if (value < heap->entries[at].value)
        rise(heap, at, (fc_best){value, item});
    else
        sink(heap, at, (fc_best){value, item});
}
