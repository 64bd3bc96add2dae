/* Where each slot lies during one run of a plan. */
#pragma once

#include "driver/driver.h"

/* Besides the arguments, which have their slots' numbers. */
enum { CONSTANTS_ROOT = -1, SCRATCH_ROOT = 0 };

/* In iteration i of a loop, a slot starts offset + i * stride bytes into a real buffer. */
typedef struct {
    int root;
    bool is_parameter;
    int64_t offset, stride;
} placement;

typedef struct {
    const placement *placements; /* by slot */
    const buffer *given;         /* the scratch memory, and then the arguments */
    buffer constants;
    int64_t iteration;
} bindings;

static inline const buffer *root_of(const bindings *b, int slot)
{
    const int root = b->placements[slot].root;
    return root == CONSTANTS_ROOT ? &b->constants : &b->given[root];
}

static inline int64_t offset_in_root(const bindings *b, int slot)
{
    return b->placements[slot].offset + b->iteration * b->placements[slot].stride;
}

/* Where buffers are addresses. That of a parameter is on the host. */
static inline void *address_of(const bindings *b, int slot)
{
    if (b->placements[slot].is_parameter)
        return (void *)&root_of(b, slot)->handle;
    return (char *)root_of(b, slot)->handle + offset_in_root(b, slot);
}
