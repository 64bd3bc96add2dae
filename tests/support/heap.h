#pragma once

#include <malloc.h>
#include <stdint.h>

/* 0 under a sanitizer. The memory of PoCL and of the mocks is on the heap too. */
static inline int64_t heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}
