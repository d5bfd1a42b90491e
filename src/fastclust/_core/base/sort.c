// A most-significant-digit radix sort. Each level spreads the keys over the range that they
// really span, so skewed values such as merge heights need few levels.
#include "base/sort.h"

enum { SHORT_RUN = 32, MAX_DIGIT_BITS = 11, POLLED_RUN = 1 << 16 };

// An unsigned integer that sorts as the value does.
static uint64_t key_of(fc_best item) {
    double value = item.value + 0.0; // -0 ties with 0
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits ^ ((uint64_t)((int64_t)bits >> 63) | UINT64_C(1) << 63);
}

static void insertion_sort(fc_best *items, fc_index count) {
    for (fc_index i = 1; i < count; i++) {
        fc_best item = items[i];
        fc_index at = i;
        for (; at > 0 && item.value < items[at - 1].value; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static bool goes_on(fc_job *job) { return !job || fc_proceed(job, 0); }

// Sorts into buckets by the leading digit, and recurses. Buckets of up to SHORT_RUN items are
// left for one insertion sort at the end. A level uses at least five bits, which bounds the
// depth. With a job, long runs look for Ctrl-C.
static void distribute(fc_job *job, fc_best *items, fc_best *buffer, fc_index count) {
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (fc_index i = 0; i < count; i++) {
        uint64_t key = key_of(items[i]);
        low = key < low ? key : low;
        high = key > high ? key : high;
    }
    job = count >= POLLED_RUN ? job : NULL;
    if (low == high || !goes_on(job))
        return;
    fc_index bits = fc_min(64 - __builtin_clzll((uint64_t)count), MAX_DIGIT_BITS);
    fc_index shift = fc_max(0, 64 - __builtin_clzll(high - low) - bits);
    fc_index buckets = (fc_index)((high - low) >> shift) + 1;

    // A counting sort: next[b] is where the next item of bucket b goes, and finally its end.
    fc_index next[(1 << MAX_DIGIT_BITS) + 1];
    memset(next, 0, (size_t)(buckets + 1) * sizeof *next);
    for (fc_index i = 0; i < count; i++)
        next[((key_of(items[i]) - low) >> shift) + 1]++;
    for (fc_index b = 1; b < buckets; b++)
        next[b] += next[b - 1];
    for (fc_index i = 0; i < count; i++) {
        if (i % POLLED_RUN == 0 && !goes_on(job))
            return;
        uint64_t bucket = (key_of(items[i]) - low) >> shift;
        buffer[next[bucket]++] = items[i];
    }
    memcpy(items, buffer, (size_t)count * sizeof *items);

    fc_index begin = 0;
    for (fc_index b = 0; b < buckets && goes_on(job); b++) {
        if (next[b] - begin > SHORT_RUN)
            distribute(job, items + begin, buffer, next[b] - begin);
        begin = next[b];
    }
}

void fc_sort_with_buffer(fc_best *items, fc_best *buffer, fc_index count) {
    if (count > SHORT_RUN)
        distribute(NULL, items, buffer, count);
    insertion_sort(items, count);
}

void fc_sort(fc_job *job, fc_best *items, fc_index count) {
    const void *mark = fc_mark(job);
    fc_best *buffer = count > SHORT_RUN ? FC_NEW(job, fc_best, count) : NULL;
    if (buffer)
        distribute(job, items, buffer, count);
    if (count <= SHORT_RUN || !fc_failed(job))
        insertion_sort(items, count);
    fc_release(job, mark);
}
