// A tile holds the distances between two short lists of a source's points, in any order.
#pragma once

#include "distance/block.h"
#include "kernels/tile_shape.h"

typedef struct {
    _Alignas(64) fc_block columns;
    fc_range span;  // of the columns' ids
    double *values; // row r begins at r * FC_TILE_STRIDE
    fc_job *job;
    int worker;
} fc_tile;

// One for each worker, which must use its own: slow reads look for Ctrl-C.
fc_tile *fc_tiles_new(fc_job *job, const fc_source *source, int workers);

// Takes the first FC_TILE of `ids`, or all if there are fewer.
void fc_tile_columns(fc_tile *tile, const fc_index *ids, fc_index count);

// Reads as many rows, and returns how many. The rest of `ids` are expected next. A point is at
// 0 from itself. Stored distances are read fastest when each list's points are close together.
fc_index fc_tile_read(fc_tile *tile, const fc_index *ids, fc_index count);
