/* What the libFuzzer targets share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define EXPECT(condition)                                                       \
    do {                                                                        \
        if (!(condition)) {                                                     \
            fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                            \
        }                                                                       \
    } while (0)

/* The input as a source of choices. Past its end there are zeros. */
typedef struct {
    const uint8_t *next, *end;
    bool gave_large_number;
} choices;

static inline int take_byte(choices *c)
{
    return c->next < c->end ? *c->next++ : 0;
}

static inline int take_below(choices *c, int limit)
{
    const int high = limit > 256 ? take_byte(c) : 0;
    return (high << 8 | take_byte(c)) % limit;
}

/* Mostly from 0 to 7, and else next to a power of two, of either sign. */
static inline int64_t take_number(choices *c)
{
    const int kind = take_byte(c);
    if (kind < 232)
        return kind % 8;
    const int exponent = take_byte(c) % 64;
    const uint64_t number = (UINT64_C(1) << exponent) + kind % 3 - 1;
    c->gave_large_number |= exponent > 6;
    return (int64_t)(kind < 250 ? number : -number);
}

/* The name of a file that holds these bytes, until the next call. */
static inline const char *as_file(const uint8_t *data, size_t size)
{
    static char path[32];
    static int file = -1;
    if (file < 0)
        file = memfd_create("input", MFD_CLOEXEC);
    EXPECT(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return path;
}
