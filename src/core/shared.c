#include "core/shared.h"

void *retain(const void *object)
{
    shared *s = (shared *)object;
    atomic_fetch_add_explicit(&s->references, 1, memory_order_relaxed);
    return s;
}

void release(const void *object)
{
    shared *s = (shared *)object;
    if (s && atomic_fetch_sub_explicit(&s->references, 1, memory_order_acq_rel) == 1)
        s->destroy(s);
}
