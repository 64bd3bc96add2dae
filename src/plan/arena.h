/* Packs blocks with lifetimes into one arena: the largest first, each in the lowest gap that the
 * blocks alive with it leave. */
#pragma once

#include "core/error.h"

enum { ARENA_ALIGNMENT = 256 };

typedef struct {
    int64_t size;
    int first, last; /* the times at which it is alive */
    int owner;       /* for the caller */
    int64_t offset;  /* the result */
} arena_block;

/* Reorders the blocks. Its time grows with the pairs that are alive together. */
status pack_arena(arena_block *blocks, int count, size_t *size);
