#include "hierarchy/matrix/row_pool.h"

#include <stdlib.h>

enum { LINE = 64 / sizeof(double) };

fc_row_pool fc_row_pool_new(fc_job *job, fc_index max_rows) {
    return (fc_row_pool){.free_rows = FC_NEW(job, double *, max_rows),
                         .arenas = FC_NEW(job, fc_row_arena, max_rows)};
}

// Long rows come in arenas of 8 MB, which the system backs with huge pages.
static fc_index rows_per_arena(fc_index length) {
    return length < 1500 ? fc_min(length / 8 + 1, 16) : 1 + (1 << 20) / length;
}

double *fc_row_pool_take(fc_job *job, fc_row_pool *pool, fc_index length) {
    if (pool->n_free_rows > 0)
        return pool->free_rows[--pool->n_free_rows];

    // An odd number of cache lines spreads a column's entries over the cache's sets.
    length = fc_round_up(length, LINE) | LINE;
    if (pool->unused.length < length) {
        if (pool->next_arena == pool->n_arenas) {
            const fc_index total = length * rows_per_arena(length);
            double *memory = FC_NEW(job, double, total);
            if (!memory)
                return NULL;
            pool->arenas[pool->n_arenas++] = (fc_row_arena){memory, total};
            pool->bytes += sizeof(double) * (double)total;
        }
        pool->unused = pool->arenas[pool->next_arena++];
    }
    double *row = pool->unused.begin;
    pool->unused.begin += length;
    pool->unused.length -= length;
    return row;
}

fc_index fc_row_pool_room(const fc_row_pool *pool, fc_index length) {
    fc_index rows = pool->n_free_rows + pool->unused.length / length;
    for (fc_index a = pool->next_arena; a < pool->n_arenas; a++)
        rows += pool->arenas[a].length / length;
    return rows;
}

// Compares two structs that each begin with a pointer.
static int by_address(const void *a, const void *b) {
    uintptr_t x, y;
    memcpy(&x, a, sizeof x);
    memcpy(&y, b, sizeof y);
    return (x > y) - (x < y);
}

void fc_row_pool_reset(fc_row_pool *pool, void *owners, fc_index count, size_t owner_size) {
    qsort(owners, (size_t)count, owner_size, by_address);
    qsort(pool->arenas, (size_t)pool->n_arenas, sizeof *pool->arenas, by_address);
    pool->n_free_rows = 0;
    pool->next_arena = 0;
    pool->unused.length = 0;
}
