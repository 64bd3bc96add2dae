/* The struct behind dnnl_memory_t. */
#pragma once

#include "core/tensor.h"
#include "runtime/engine.h"

typedef struct mapping mapping;

typedef struct dnnl_memory {
    engine *engine;
    tensor tensor;
    size_t size;       /* the bytes that its buffer has at least */
    buffer buffer;     /* the handle may be null */
    bool holds_buffer; /* it has a reference to a caller's buffer */
    buffer allocation; /* kept to the end, since a caller may set its handle again */
    mapping *mappings;
} memory;

/* `handle` may be DNNL_MEMORY_NONE or DNNL_MEMORY_ALLOCATE. `is_address` is false for a cl_mem. */
status memory_create(memory **out, const tensor *t, engine *e, void *handle, bool is_address);
void memory_destroy(memory *m);
status memory_set_handle(memory *m, void *handle);

status memory_map(memory *m, void **mapped);
status memory_unmap(memory *m, void *mapped);
