/* A seeded stream of numbers (SplitMix64) that is the same on every machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct {
    uint64_t state;
} rng;

static inline uint64_t rng_next(rng *r)
{
    uint64_t bits = r->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Each label gives another stream, unrelated to the parent's. */
static inline rng rng_branch(rng parent, uint64_t label)
{
    rng child = {rng_next(&parent) + label};
    return (rng){rng_next(&child)};
}

/* Both ends included. */
static inline int64_t rng_between(rng *r, int64_t low, int64_t high)
{
    return low + (int64_t)(rng_next(r) % (uint64_t)(high - low + 1));
}

static inline double rng_fraction(rng *r)
{
    return (double)(rng_next(r) >> 11) * 0x1p-53;
}

static inline bool rng_percent(rng *r, int percent)
{
    return rng_between(r, 0, 99) < percent;
}

/* One of the integers listed. Repeating one makes it likelier. */
#define ONE_OF(r, ...) \
    ((const int64_t[]){__VA_ARGS__}[rng_between(r, 0, LENGTH(((int64_t[]){__VA_ARGS__})) - 1)])
