// Finds equal rows by hashing, in O(nd) time. Under every method they merge first, and setting
// them aside spares the searches from wading through ties at distance 0.
#include "base/threads.h"
#include "vector/clusters.h"

enum { AHEAD = 24, RUN = 1 << 16, ROW_BITS = 40 };

// A table entry is 0, or the hash's high bits above a row's number plus one.
static const uint64_t ROW_MASK = (UINT64_C(1) << ROW_BITS) - 1;

typedef struct {
    fc_points points;
    fc_index per_task;
    uint64_t *hashes;
} hashing;

static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return (bits ^ bits >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

static void hash_rows(void *context, fc_index task, int worker) {
    (void)worker;
    const hashing *h = context;
    fc_range rows = fc_chunk(task, h->per_task, h->points.n);
    for (fc_index i = rows.begin; i < rows.end; i++) {
        uint64_t hash = 0, bits, salt = 0;
        for (fc_index k = 0; k < h->points.d; k++, salt += UINT64_C(0x2545f4914f6cdd1d)) {
            double value = h->points.rows[i * h->points.d + k] + 0.0; // -0 equals 0
            memcpy(&bits, &value, sizeof bits);
            hash += mix(bits + salt);
        }
        h->hashes[i] = hash ^ hash >> 32;
    }
}

static bool are_equal(fc_points points, fc_index i, fc_index j) {
    for (fc_index k = 0; k < points.d; k++)
        if (points.rows[i * points.d + k] != points.rows[j * points.d + k])
            return false;
    return true;
}

void fc_merge_duplicates(fc_clusters *c, double *weights) {
    fc_job *job = c->job;
    const fc_index n = c->points.n, d = c->points.d;
    const uint64_t mask = UINT64_MAX >> __builtin_clzll((uint64_t)(n + n / 2));
    const void *mark = fc_mark(job);
    hashing h = {c->points, 1 + RUN / (d + 1), FC_NEW(job, uint64_t, n)};
    uint64_t *table = FC_ZEROS(job, uint64_t, (fc_index)mask + 1);
    fc_parallel(job, fc_start_workers(job, (double)(n * d)), fc_chunks(n, h.per_task),
                hash_rows, &h);

    for (fc_index i = 0; i < n && (i % h.per_task || fc_proceed(job, 0)); i++) {
        __builtin_prefetch(&table[h.hashes[fc_min(i + AHEAD, n - 1)] & mask]);
        uint64_t tag = h.hashes[i] & ~ROW_MASK, at = h.hashes[i] & mask;
        while (table[at] && ((table[at] & ~ROW_MASK) != tag ||
                             !are_equal(c->points, i, (fc_index)(table[at] & ROW_MASK) - 1)))
            at = (at + 1) & mask;
        if (!table[at]) {
            table[at] = tag | (uint64_t)(i + 1);
            c->row[c->count++] = i;
            continue;
        }
        fc_index first = (fc_index)(table[at] & ROW_MASK) - 1;
        c->merges[c->n_merges++] = (fc_edge){first, i, 0};
        if (weights)
            weights[first] += weights[i];
        if (c->strict && c->n_merges > 1)
            fc_fail(job, FC_GAVE_UP);
    }
    fc_release(job, mark);
}
