/* 128-bit digests, wide enough to stand for their input as a cache key. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t low, high;
} digest;

/* Adds bytes to a digest, which starts as zeros. */
void digest_add(digest *sum, const void *bytes, size_t size);
void digest_add_text(digest *sum, const char *chars);

static inline bool digest_equal(digest a, digest b)
{
    return a.low == b.low && a.high == b.high;
}
