/* The struct behind dnnl_memory_t. */
#pragma once

#include "core/tensor/tensor.h"
#include "runtime/allocation.h"
#include "runtime/engine.h"

/* A copy on the host of a device's buffer. */
typedef struct mapping {
    struct mapping *next;
    size_t size;             /* of what the buffer has */
    const uint8_t *original; /* the bytes as they were mapped, if the tensor has gaps */
    _Alignas(64) uint8_t bytes[];
} mapping;

typedef struct dnnl_memory {
    engine *engine; /* null for a host scalar, whose bits take the place of its handle */
    tensor tensor;
    size_t size;            /* the bytes that its buffer has at least */
    buffer buffer;          /* the handle may be null */
    bool holds_buffer;      /* it has a reference to a caller's buffer */
    allocation *allocation; /* kept to the end, since a caller may set its handle again */
    mapping *mappings;
    struct dnnl_memory *lists[MAX_BUFFERS - 1]; /* of a sparse tensor's indices */
} memory;

bool asks_to_allocate(const void *handle);
/* One handle for each buffer: it may be DNNL_MEMORY_NONE or DNNL_MEMORY_ALLOCATE. `is_address` is
 * false for a cl_mem. */
status memory_create(memory **out, const tensor *t, engine *e, int count, void *const *handles,
                     bool is_address);
status memory_create_host_scalar(memory **out, const tensor *t, const void *value);
status memory_read_host_scalar(const memory *m, void *value);
status memory_write_host_scalar(memory *m, const void *value);
/* The object that holds buffer number `index`, to which the functions below apply. */
status memory_buffer(const memory *m, int index, memory **out);
void memory_destroy(memory *m);
status memory_set_handle(memory *m, void *handle);
