#include "hierarchy/pool.h"

#include <stdlib.h>

fc_pool fc_pool_new(fc_job *job, fc_index n) {
    return (fc_pool){.spent = FC_NEW(job, double *, n), .slabs = FC_NEW(job, fc_slab, n)};
}

double *fc_pool_take(fc_job *job, fc_pool *pool, fc_index width) {
    if (pool->n_spent > 0)
        return pool->spent[--pool->n_spent];
    width = fc_round_up(width, 8) | 8; // so that a column spreads over the cache's sets
    if (pool->fresh.size < width && pool->n_opened == pool->n_slabs) {
        // Slabs are large enough for huge pages, once the table is.
        fc_index size =
            width * (width < 1500 ? fc_min(width / 8 + 1, 16) : 1 + (1 << 20) / width);
        pool->slabs[pool->n_slabs++] = (fc_slab){FC_NEW(job, double, size), size};
        pool->taken += 8 * (double)size;
    }
    if (fc_failed(job))
        return NULL;
    if (pool->fresh.size < width)
        pool->fresh = pool->slabs[pool->n_opened++];
    pool->fresh.size -= width, pool->fresh.begin += width;
    return pool->fresh.begin - width;
}

fc_index fc_pool_room(const fc_pool *pool, fc_index width) {
    fc_index rows = pool->n_spent + pool->fresh.size / width;
    for (fc_index s = pool->n_opened; s < pool->n_slabs; s++)
        rows += pool->slabs[s].size / width;
    return rows;
}

static int by_address(const void *a, const void *b) {
    uintptr_t x, y;
    memcpy(&x, a, sizeof x), memcpy(&y, b, sizeof y);
    return (x > y) - (x < y);
}

void fc_pool_rewind(fc_pool *pool, void *owners, fc_index count, size_t size) {
    qsort(owners, (size_t)count, size, by_address);
    qsort(pool->slabs, (size_t)pool->n_slabs, sizeof *pool->slabs, by_address);
    pool->n_spent = pool->n_opened = pool->fresh.size = 0;
}
