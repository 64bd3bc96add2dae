#include "core/heap.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 8 };

void *heap_allocate(size_t size)
{
    return calloc(1, size);
}

void heap_release(const void *address)
{
    free(*(void *const *)address);
}

void *heap_append(void **array, int *count, size_t size)
{
    const int used = *count;
    const bool may_be_full = used == 0 || (used >= FIRST_CAPACITY && (used & (used - 1)) == 0);
    if (may_be_full) {
        void *grown = used <= INT32_MAX / 4
                          ? realloc(*array, (used ? 2 * used : FIRST_CAPACITY) * size)
                          : NULL;
        if (!grown)
            return NULL;
        *array = grown;
    }
    ++*count;
    return memset((char *)*array + used * size, 0, size);
}
