/* Seeded numbers that are the same on every machine. */
#pragma once

#include <stdint.h>

/* Uniform in [-1, 1), from the high bits of Knuth's 64-bit linear congruential generator. */
static inline float random_uniform(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (float)(*state >> 40) * 0x1p-23f - 1;
}
