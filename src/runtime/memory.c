#include "runtime/memory.h"

#include "core/integers.h"

#include <stdlib.h>
#include <string.h>

static void let_go(memory *m)
{
    context *c = m->engine->context;
    if (m->holds_buffer)
        c->driver->free(c, m->buffer);
}

bool asks_to_allocate(const void *handle)
{
    return handle == DNNL_MEMORY_ALLOCATE; // NOLINT(performance-no-int-to-ptr)
}

status memory_set_handle(memory *m, void *handle)
{
    if (asks_to_allocate(handle))
        return invalid("only a new memory object can allocate its buffer");
    context *c = m->engine->context;
    buffer b = {handle, m->buffer.is_address};
    const bool is_held = handle && !b.is_address;
    if (is_held)
        TRY(c->driver->hold(c, &b, tensor_reach(&m->tensor)));
    else if (handle && c->driver->check_address)
        TRY(c->driver->check_address(c, handle, tensor_reach(&m->tensor)));
    let_go(m);
    m->buffer = b;
    m->holds_buffer = is_held;
    return dnnl_success;
}

static status allocate(memory *m)
{
    if (m->size == 0)
        return dnnl_success;
    TRY(allocation_create(&m->allocation, m->engine->context, m->size, m->buffer.is_address));
    m->buffer = m->allocation->buffer;
    return allocation_list(m->allocation);
}

static status create_one(memory **out, const tensor *t, engine *e, void *handle, bool is_address)
{
    if (t->format == dnnl_format_kind_host_scalar)
        return invalid("a host scalar has no buffer; use dnnl_memory_create_host_scalar()");
    if (t->format == dnnl_format_kind_any || t->sparse.encoding == dnnl_packed)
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

status memory_create(memory **out, const tensor *t, engine *e, int count, void *const *handles,
                     bool is_address)
{
    if (count != 1 + t->sparse.lists)
        return invalid("the %s tensor needs %d handles, not %d", tensor_shape(t).text,
                       1 + t->sparse.lists, count);
    memory *m;
    TRY(create_one(&m, t, e, handles[0], is_address));
    for (int index = 1; index < count; index++) {
        const tensor list = tensor_buffer(t, index);
        const status result =
            create_one(&m->lists[index - 1], &list, e, handles[index], is_address);
        if (result != dnnl_success) {
            memory_destroy(m);
            return result;
        }
    }
    *out = m;
    return dnnl_success;
}

static status check_host_scalar(const tensor *t)
{
    _Static_assert(sizeof(void *) >= sizeof(int64_t), "a handle has room for any scalar");
    if (t->format != dnnl_format_kind_host_scalar)
        return invalid("the %s tensor is no host scalar", tensor_shape(t).text);
    return dnnl_success;
}

status memory_read_host_scalar(const memory *m, void *value)
{
    TRY(check_host_scalar(&m->tensor));
    memcpy(value, (const void *)&m->buffer.handle, m->size);
    return dnnl_success;
}

status memory_write_host_scalar(memory *m, const void *value)
{
    TRY(check_host_scalar(&m->tensor));
    memcpy((void *)&m->buffer.handle, value, m->size);
    return dnnl_success;
}

status memory_create_host_scalar(memory **out, const tensor *t, const void *value)
{
    TRY(check_host_scalar(t));
    memory *m = malloc(sizeof *m);
    if (!m)
        return out_of_memory();
    *m = (memory){NULL, *t, tensor_size(t)};
    *out = m;
    return memory_write_host_scalar(m, value);
}

status memory_buffer(const memory *m, int index, memory **out)
{
    if (!m->engine)
        return invalid("a host scalar has no buffer");
    TRY(tensor_check_buffer(&m->tensor, index));
    *out = index ? m->lists[index - 1] : (memory *)m;
    return dnnl_success;
}

void memory_destroy(memory *m)
{
    if (!m->engine) {
        free(m);
        return;
    }
    for (int i = 0; i < m->tensor.sparse.lists && m->lists[i]; i++)
        memory_destroy(m->lists[i]);
    while (m->mappings) {
        mapping *left = m->mappings;
        m->mappings = left->next;
        free(left);
    }
    let_go(m);
    if (m->allocation)
        allocation_unlist(m->allocation);
    release(m->allocation);
    release(m->engine);
    free(m);
}
