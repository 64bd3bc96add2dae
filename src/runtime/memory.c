#include "runtime/memory.h"

#include "core/integers.h"

#include <pthread.h>
#include <stdlib.h>

/* A copy on the host of a device's buffer. */
struct mapping {
    mapping *next;
    _Alignas(64) char bytes[];
};

static pthread_mutex_t mappings_lock = PTHREAD_MUTEX_INITIALIZER;

static void let_go(memory *m)
{
    context *c = m->engine->context;
    if (m->holds_buffer)
        c->driver->free(c, m->buffer);
}

static bool asks_to_allocate(const void *handle)
{
    return handle == DNNL_MEMORY_ALLOCATE; // NOLINT(performance-no-int-to-ptr)
}

status memory_set_handle(memory *m, void *handle)
{
    if (asks_to_allocate(handle))
        return invalid("only a new memory object can allocate its buffer");
    context *c = m->engine->context;
    const buffer b = {handle, m->buffer.is_address};
    const bool is_held = handle && !b.is_address;
    if (is_held)
        TRY(c->driver->hold(c, b, tensor_reach(&m->tensor)));
    let_go(m);
    m->buffer = b;
    m->holds_buffer = is_held;
    return dnnl_success;
}

static status allocate(memory *m)
{
    context *c = m->engine->context;
    if (m->size == 0)
        return dnnl_success;
    m->allocation.is_address = m->buffer.is_address;
    TRY(c->driver->allocate(c, m->size, &m->allocation));
    m->buffer = m->allocation;
    return dnnl_success;
}

status memory_create(memory **out, const tensor *t, engine *e, void *handle, bool is_address)
{
    if (t->format == dnnl_format_kind_any)
        return invalid("the %s tensor has the layout `any`; ask a primitive descriptor for one",
                       tensor_shape(t).text);
    if (tensor_has_runtime_values(t))
        return invalid("the %s tensor has run-time dimensions or strides", tensor_shape(t).text);
    memory *m = malloc(sizeof *m);
    if (!m)
        return out_of_memory();
    *m = (memory){retain(e), *t, max64(tensor_size(t), tensor_reach(t)), {NULL, is_address}};
    const status result = asks_to_allocate(handle) ? allocate(m) : memory_set_handle(m, handle);
    if (result == dnnl_success)
        *out = m;
    else
        memory_destroy(m);
    return result;
}

void memory_destroy(memory *m)
{
    context *c = m->engine->context;
    while (m->mappings) {
        mapping *left = m->mappings;
        m->mappings = left->next;
        free(left);
    }
    let_go(m);
    if (m->allocation.handle)
        c->driver->free(c, m->allocation);
    release(m->engine);
    free(m);
}

status memory_map(memory *m, void **mapped)
{
    if (m->engine->kind == dnnl_cpu || !m->buffer.handle || m->size == 0) {
        *mapped = m->size ? m->buffer.handle : NULL;
        return dnnl_success;
    }
    mapping *copy = aligned_alloc(sizeof *copy, round_up(sizeof *copy + m->size, sizeof *copy));
    if (!copy)
        return out_of_memory();
    const queue *q = &m->engine->service;
    const status result =
        q->context->driver->download(q, copy->bytes, m->buffer, 0, tensor_reach(&m->tensor));
    if (result != dnnl_success) {
        free(copy);
        return result;
    }
    pthread_mutex_lock(&mappings_lock);
    copy->next = m->mappings;
    m->mappings = copy;
    pthread_mutex_unlock(&mappings_lock);
    *mapped = copy->bytes;
    return dnnl_success;
}

static mapping *take_mapping(memory *m, const void *mapped)
{
    pthread_mutex_lock(&mappings_lock);
    mapping **link = &m->mappings;
    while (*link && (*link)->bytes != mapped)
        link = &(*link)->next;
    mapping *found = *link;
    if (found)
        *link = found->next;
    pthread_mutex_unlock(&mappings_lock);
    return found;
}

status memory_unmap(memory *m, void *mapped)
{
    if (m->engine->kind == dnnl_cpu || !mapped)
        return dnnl_success;
    mapping *copy = take_mapping(m, mapped);
    if (!copy)
        return invalid("%p is no mapping of this memory object", mapped);
    const queue *q = &m->engine->service;
    const status result =
        m->buffer.handle
            ? q->context->driver->upload(q, m->buffer, 0, mapped, tensor_reach(&m->tensor))
            : invalid("the memory object lost its buffer while it was mapped");
    free(copy);
    return result;
}
