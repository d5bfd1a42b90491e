// Hands out aligned arrays from one block of memory. Without memory it only counts their bytes,
// so the same code first measures a layout and then makes it.
#pragma once

#include "base/types.h"

typedef struct {
    char *memory;
    size_t used;
} fc_arena;

FC_INLINE void *fc_arena_array(fc_arena *arena, fc_index count, size_t size) {
    const size_t alignment = 64;
    char *start = arena->memory ? arena->memory + arena->used : NULL;
    arena->used += (size_t)count * size + alignment;
    return start ? start + (-(uintptr_t)start & (alignment - 1)) : NULL;
}
