// Storage for the rows of a table. Rows only get shorter, so any spent row can hold a new one.
#pragma once

#include "base/job.h"

typedef struct {
    double **spent;
    fc_index n_spent;
    double *fresh;
    fc_index n_fresh;        // doubles left there
    double taken, allowance; // bytes
} fc_pool;

FC_INLINE void fc_pool_return(fc_pool *pool, const double *row) {
    pool->spent[pool->n_spent++] = (double *)row;
}

FC_INLINE bool fc_pool_is_dry(const fc_pool *pool, fc_index width) {
    return pool->n_spent == 0 && pool->n_fresh < width && pool->taken >= pool->allowance;
}

FC_INLINE double *fc_pool_take(fc_job *job, fc_pool *pool, fc_index width) {
    if (pool->n_spent > 0)
        return pool->spent[--pool->n_spent];
    width = fc_round_up(width, 8);
    if (pool->n_fresh < width) {
        // Slabs are large enough for huge pages, once the table is.
        pool->n_fresh =
            width * (width < 1500 ? fc_min(width / 8 + 1, 16) : 1 + (1 << 20) / width);
        pool->taken += 8 * (double)pool->n_fresh;
        if (!(pool->fresh = FC_NEW(job, double, pool->n_fresh)))
            return NULL;
    }
    pool->n_fresh -= width, pool->fresh += width;
    return pool->fresh - width;
}
