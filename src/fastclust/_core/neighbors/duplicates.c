// Finds equal rows by hashing, in O(nd) time.
#include "neighbors/duplicates.h"

#include "base/threads.h"

enum { AHEAD = 32, VALUES_PER_TASK = 1 << 16 };

typedef struct {
    const fc_rows *rows;
    fc_index rows_per_task;
    uint64_t *hashes;
} hashing;

static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return (bits ^ bits >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

static void hash_rows(void *context, fc_index task, int worker) {
    (void)worker;
    const hashing *h = context;
    const fc_range rows = fc_chunk(task, h->rows_per_task, h->rows->n);
    for (fc_index i = rows.begin; i < rows.end; i++) {
        const void *row = fc_row_bytes(h->rows, i);
        uint64_t hash = 0;
        for (fc_index k = 0; k < h->rows->d; k++) {
            const double value = fc_real_at(row, h->rows->dtype, k) + 0.0; // -0 equals 0
            uint64_t bits;
            memcpy(&bits, &value, sizeof bits);
            hash += mix(bits + (uint64_t)k * UINT64_C(0x2545f4914f6cdd1d));
        }
        h->hashes[i] = hash ^ hash >> 32;
    }
}

static bool are_equal(const fc_rows *rows, fc_index i, fc_index j) {
    const void *first = fc_row_bytes(rows, i);
    const void *second = fc_row_bytes(rows, j);
    for (fc_index k = 0; k < rows->d; k++) {
        const double x = fc_real_at(first, rows->dtype, k);
        const double y = fc_real_at(second, rows->dtype, k);
        if (x != y && x == x) // or NaN that another thread wrote would all collide
            return false;
    }
    return true;
}

// An entry of the table is 0, or a row's number plus one, under the high bits of its hash.
// Returns the row in the hash's first place if it has those bits, and otherwise row 0.
FC_INLINE fc_index likely_equal(const uint64_t *table, uint64_t mask, uint64_t hash) {
    const uint64_t entry = table[hash & mask];
    const bool matches = (entry ^ hash) <= mask;
    return fc_max(matches * (fc_index)(entry & mask) - 1, 0);
}

void fc_find_duplicates(fc_job *job, const fc_rows *rows, fc_index *first_equal) {
    const fc_index n = rows->n;
    const uint64_t mask = UINT64_MAX >> __builtin_clzll((uint64_t)(n + n / 2 + 1));
    const void *mark = fc_mark(job);
    // Each hash is read before its place is needed for the answer.
    hashing h = {rows, 1 + VALUES_PER_TASK / (rows->d + 1), (uint64_t *)first_equal};
    uint64_t *table = FC_ZEROS(job, uint64_t, (fc_index)mask + 1);
    const int workers = fc_start_workers(job, (double)(n * rows->d));
    if (!fc_parallel(job, workers, fc_chunks(n, h.rows_per_task), hash_rows, &h))
        return;

    for (fc_index i = 0, next_poll = h.rows_per_task; i < n; i++) {
        __builtin_prefetch(&table[h.hashes[fc_min(i + AHEAD, n - 1)] & mask]);
        const uint64_t soon = h.hashes[fc_min(i + AHEAD / 2, n - 1)];
        __builtin_prefetch(fc_row_bytes(rows, likely_equal(table, mask, soon)));
        const uint64_t tag = h.hashes[i] & ~mask;
        uint64_t at = h.hashes[i] & mask;
        while (table[at] && ((table[at] & ~mask) != tag ||
                             !are_equal(rows, i, (fc_index)(table[at] & mask) - 1)))
            at = (at + 1) & mask;
        if (!table[at])
            table[at] = tag | (uint64_t)(i + 1);
        first_equal[i] = (fc_index)(table[at] & mask) - 1;
        if (i == next_poll) {
            next_poll += h.rows_per_task;
            if (!fc_proceed(job, 0))
                return;
        }
    }
    fc_release(job, mark);
}
