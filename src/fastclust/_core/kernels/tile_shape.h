// The shape of a tile of distances (distance/tile.h), for the kernels that read one.
#pragma once

enum {
    FC_TILE = 64,                 // the most rows, and the most columns
    FC_TILE_STRIDE = FC_TILE + 8, // not a power of two, which would crowd the cache's sets
};
