// Memory for the rows of the matrix. Rows only get shorter, so a free one can hold any new one.
#pragma once

#include "base/job.h"

typedef struct {
    double *begin;
    fc_index length;
} fc_row_arena;

typedef struct {
    double **free_rows;
    fc_index n_free_rows;
    fc_row_arena unused;  // what is left of the arena from which rows are being cut
    fc_row_arena *arenas; // all that were allocated
    fc_index n_arenas;
    fc_index next_arena; // this one and the later ones are empty
    double bytes;        // in all arenas
} fc_row_pool;

fc_row_pool fc_row_pool_new(fc_job *job, fc_index max_rows);
double *fc_row_pool_take(fc_job *job, fc_row_pool *pool, fc_index length);

FC_INLINE void fc_row_pool_return(fc_row_pool *pool, const double *row) {
    pool->free_rows[pool->n_free_rows++] = (double *)row;
}

// How many rows it can give without allocating.
fc_index fc_row_pool_room(const fc_row_pool *pool, fc_index length);

// Frees every row, leaving its contents, and sorts `owners` by the row pointer with which each
// begins. If they then take shorter rows in that order, none gets a higher address than it had,
// so each can copy its old row into its new one.
void fc_row_pool_reset(fc_row_pool *pool, void *owners, fc_index count, size_t owner_size);
