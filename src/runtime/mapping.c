#include "runtime/mapping.h"

#include "core/brief_lock.h"
#include "core/integers.h"
#include "driver/fork.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static bool has_gaps(const memory *m)
{
    const tensor *t = &m->tensor;
    return t->format == dnnl_blocked &&
           m->size * 8 > (size_t)product(t->padded_dims, t->rank) * dtype_bits(t->type);
}

static status download(const memory *m, void *to, size_t offset, size_t size)
{
    const queue *q = &m->engine->service;
    return q->context->driver->download(q, to, m->buffer, offset, size);
}

static status upload(const memory *m, const mapping *copy)
{
    const queue *q = &m->engine->service;
    return q->context->driver->upload(q, m->buffer, 0, copy->bytes, copy->size);
}

static status fill(const memory *m, mapping *copy)
{
    const size_t reach = tensor_reach(&m->tensor), rest = m->size - reach;
    TRY(download(m, copy->bytes, 0, reach));
    const status result = rest ? download(m, copy->bytes + reach, reach, rest) : dnnl_success;
    /* A caller's buffer may end with the last element, and the driver then refuses the rest. */
    if (result != dnnl_runtime_error ||
        (m->allocation && m->allocation->buffer.handle == m->buffer.handle))
        return result;
    memset(copy->bytes + reach, 0, rest);
    copy->size = reach;
    return dnnl_success;
}

static status map_copy(memory *m, void **mapped)
{
    const bool keeps_original = has_gaps(m);
    const size_t size = sizeof(mapping) + (keeps_original ? 2 : 1) * m->size;
    mapping *copy = aligned_alloc(sizeof *copy, round_up(size, sizeof *copy));
    if (!copy)
        return out_of_memory();
    copy->size = m->size;
    const status result = fill(m, copy);
    if (result != dnnl_success) {
        free(copy);
        return result;
    }
    copy->original = keeps_original ? memcpy(copy->bytes + m->size, copy->bytes, m->size) : NULL;
    brief_lock();
    copy->next = m->mappings;
    m->mappings = copy;
    brief_unlock();
    *mapped = copy->bytes;
    return dnnl_success;
}

status memory_map(memory *m, void **mapped)
{
    if (!m->engine)
        *mapped = (void *)&m->buffer.handle;
    else if (m->engine->kind == dnnl_cpu || !m->buffer.handle || m->size == 0)
        *mapped = m->size ? m->buffer.handle : NULL;
    else
        return map_copy(m, mapped);
    return dnnl_success;
}

static mapping *take_mapping(memory *m, const void *mapped)
{
    brief_lock();
    mapping **link = &m->mappings;
    while (*link && (*link)->bytes != mapped)
        link = &(*link)->next;
    mapping *found = *link;
    if (found)
        *link = found->next;
    brief_unlock();
    return found;
}

/* Gaps may hold another view's elements, so bytes that the caller left alone get the values that
 * the device has by now. */
static status merge_and_upload(const memory *m, mapping *copy)
{
    static pthread_mutex_t merging = PTHREAD_MUTEX_INITIALIZER;
    TRY(check_gpus_usable());
    if (memcmp(copy->bytes, copy->original, copy->size) == 0)
        return dnnl_success;
    uint8_t *current = malloc(copy->size);
    if (!current)
        return out_of_memory();
    pthread_mutex_lock(&merging);
    status result = download(m, current, 0, copy->size);
    if (result == dnnl_success) {
        for (size_t i = 0; i < copy->size; i++)
            copy->bytes[i] = copy->bytes[i] == copy->original[i] ? current[i] : copy->bytes[i];
        result = upload(m, copy);
    }
    pthread_mutex_unlock(&merging);
    free(current);
    return result;
}

status memory_unmap(memory *m, void *mapped)
{
    if (!m->engine || m->engine->kind == dnnl_cpu || !mapped)
        return dnnl_success;
    mapping *copy = take_mapping(m, mapped);
    if (!copy)
        return invalid("%p is no mapping of this memory object", mapped);
    const status result = !m->buffer.handle
                              ? invalid("the memory object lost its buffer while it was mapped")
                          : copy->original ? merge_and_upload(m, copy)
                                           : upload(m, copy);
    free(copy);
    return result;
}
