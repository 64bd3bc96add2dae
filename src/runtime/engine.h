/* The struct behind dnnl_engine_t. Streams, memory and primitives each hold a reference. */
#pragma once

#include "driver/driver.h"

/* A caller's functions for the scratch memory of partitions: both, or neither. */
typedef struct dnnl_graph_allocator {
    void *(*allocate)(size_t size, size_t alignment);
    void (*free)(void *address);
} host_allocator;

typedef struct dnnl_engine {
    shared counted;
    dnnl_engine_kind_t kind;
    context *context;
    bool is_adopted; /* the context is the caller's, so no cache may hold it after the engine */
    queue service;   /* for copies that belong to no stream */
    host_allocator allocator;
} engine;

status engine_open(engine **out, dnnl_engine_kind_t kind, size_t index);
/* Takes over the reference to `c`, even if it fails. */
status engine_adopt(engine **out, context *c);

/* Whether memory and streams of one serve the other. */
static inline bool engines_agree(const engine *a, const engine *b)
{
    return a->context->driver == b->context->driver && a->context->handle == b->context->handle &&
           a->context->member == b->context->member;
}
/* Unloads the kernels of each GPU that has no engine, and closes it. */
void release_idle_gpus(void);
