/* Reference counting, so that handles can be destroyed in any order. */
#pragma once

#include <stdatomic.h>

/* The first member of a counted struct. */
typedef struct {
    atomic_long references;
    void (*destroy)(void *self);
} shared;

static inline void shared_init(shared *s, void (*destroy)(void *self))
{
    atomic_init(&s->references, 1);
    s->destroy = destroy;
}

void *retain(const void *object);
/* `object` may be null. */
void release(const void *object);
