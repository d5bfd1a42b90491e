// Storage for the rows of a table. Rows only get shorter, so any spent row can hold a new one.
#pragma once

#include "base/job.h"

typedef struct {
    double *begin;
    fc_index size;
} fc_slab;

typedef struct {
    double **spent;
    fc_index n_spent;
    fc_slab fresh; // what is left of the slab in use
    fc_slab *slabs;
    fc_index n_slabs, n_opened;
    double taken; // bytes
} fc_pool;

fc_pool fc_pool_new(fc_job *job, fc_index n);
double *fc_pool_take(fc_job *job, fc_pool *pool, fc_index width);

// How many rows it can give without growing.
fc_index fc_pool_room(const fc_pool *pool, fc_index width);

FC_INLINE void fc_pool_return(fc_pool *pool, const double *row) {
    pool->spent[pool->n_spent++] = (double *)row;
}

// Takes every row back, and sorts `owners`, each of which begins with its row's address. Asked
// for shorter rows in that order, the pool gives none a higher address than it had.
void fc_pool_rewind(fc_pool *pool, void *owners, fc_index count, size_t size);
