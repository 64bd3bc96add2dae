/* Heap memory for what is too large for a small stack, or grows. */
#pragma once

#include "core/error.h"

/* Declares `name`, a pointer to a zeroed `type` that lasts until the end of the block. If there is
 * no memory, the enclosing function returns that status. */
#define NEW(type, name)                                                                    \
    __attribute__((cleanup(heap_release))) type *const name = heap_allocate(sizeof(type)); \
    if (!(name))                                                                           \
    return out_of_memory()

void *heap_allocate(size_t size);
/* Frees the pointer at `address`. */
void heap_release(const void *address);

/* Adds a zeroed element to an array that starts as null, and returns it, or null if there is no
 * memory. The count may be lowered at any time. */
#define APPEND(array, count) \
    ((__typeof__(array))heap_append((void **)&(array), &(count), sizeof *(array)))
void *heap_append(void **array, int *count, size_t size);
