/* Heap memory for what is too large for a small stack, or grows. */
#pragma once

#include "core/error.h"

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in them.

/* Declares `name`, a pointer to a zeroed `type` that lasts until the end of the block. If there is
 * no memory, the enclosing function returns that status. */
#define NEW(type, name)                                                   \
    __attribute__((cleanup(heap_release))) __typeof__(type) *const name = \
        heap_allocate(sizeof(type));                                      \
    if (!(name))                                                          \
    return out_of_memory()

/* The same for an uninitialised array. Up to ON_STACK elements take no allocation. */
#define NEW_ARRAY(type, name, count)                                              \
    __typeof__(type) name##_few[ON_STACK];                                        \
    __attribute__((cleanup(heap_release))) __typeof__(type) *const name##_many =  \
        (count) > ON_STACK ? heap_allocate((count) * sizeof(type)) : NULL;        \
    __typeof__(type) *const name = (count) > ON_STACK ? name##_many : name##_few; \
    if (!(name))                                                                  \
    return out_of_memory()
enum { ON_STACK = 80 };
// NOLINTEND(bugprone-macro-parentheses)

void *heap_allocate(size_t size);
/* Frees the pointer at `address`. */
void heap_release(const void *address);

/* Adds a zeroed element to an array that starts as null, and returns it, or null if there is no
 * memory. The count may be lowered at any time. */
#define APPEND(array, count) \
    ((__typeof__(array))heap_append((void **)&(array), &(count), sizeof(__typeof__(*(array)))))
void *heap_append(void **array, int *count, size_t size);
