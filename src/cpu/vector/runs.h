/* Copying short runs of bytes, for which a call of memcpy() would take longer than the copy. */
#pragma once

#include "ir/epilogue.h"

#include <string.h>

__attribute__((always_inline)) static inline void move_run(char *to, const char *from, size_t size)
{
    enum { CHUNK = 16, LONG_RUN = 256 };
    if (__builtin_constant_p(size) || size < CHUNK || size >= LONG_RUN) {
        memcpy(to, from, size);
        return;
    }
    for (size_t at = 0; at < size - CHUNK; at += CHUNK) {
        memcpy(to + at, from + at, CHUNK);
        __asm__(""); /* or the compiler would make the loop a call again */
    }
    memcpy(to + size - CHUNK, from + size - CHUNK, CHUNK);
}

/* Calls call(size), with a constant if the size is a common one. */
#define WITH_CONSTANT_RUN(size, call) \
    ((size) == 1    ? call(1)         \
     : (size) == 2  ? call(2)         \
     : (size) == 3  ? call(3)         \
     : (size) == 4  ? call(4)         \
     : (size) == 8  ? call(8)         \
     : (size) == 12 ? call(12)        \
     : (size) == 16 ? call(16)        \
     : (size) == 32 ? call(32)        \
     : (size) == 64 ? call(64)        \
                    : call(size))

static inline view view_in_bytes(view v, int rank)
{
    const int size = dtype_size(v.type);
    v.offset *= size;
    for (int axis = 0; axis < rank; axis++)
        v.strides[axis] *= size;
    return v;
}
