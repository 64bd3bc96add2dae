#include "pool.h"

#include "bytes.h"

#include "oneapi/dnnl/dnnl.h"

#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct block {
    void *address, *handle;
    size_t size;
    dnnl_memory_t memory;
};

/* Blocks that overlap are equal. */
static int compare_blocks(const void *first, const void *second)
{
    const block *a = first, *b = second;
    const uintptr_t x = (uintptr_t)a->address, y = (uintptr_t)b->address;
    return x < y ? -(y - x >= a->size) : x - y >= b->size;
}

/* Eight sizes to each power of two, so that a tensor that grows reuses its blocks. */
static size_t size_class(size_t size)
{
    size_t step = 256;
    while (size / 16 > step)
        step *= 2;
    return (size + step - 1) / step * step;
}

static void destroy_block(const pool *p, block *b)
{
    if (b->address && !p->has_addresses)
        munmap(b->address, b->size);
    dnnl_memory_destroy(b->memory);
    free(b);
}

static void *reserve_addresses(size_t size)
{
    void *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start; // NOLINT(performance-no-int-to-ptr)
}

static block *create_block(const pool *p, size_t size)
{
    block *b = calloc(1, sizeof *b);
    if (!b)
        return NULL;
    b->size = size;
    if (bytes_allocate(&b->memory, p->engine, size) == dnnl_success &&
        dnnl_memory_get_data_handle(b->memory, &b->handle) == dnnl_success)
        b->address = p->has_addresses ? b->handle : reserve_addresses(size);
    if (b->address)
        return b;
    destroy_block(p, b);
    return NULL;
}

static block *take_idle(pool *p, size_t index)
{
    block *b = p->idle[index];
    p->idle_count--;
    p->idle_bytes -= b->size;
    memmove(&p->idle[index], &p->idle[index + 1], (p->idle_count - index) * sizeof(block *));
    return b;
}

static void trim(pool *p, size_t count, size_t bytes)
{
    while (p->idle_count > count || p->idle_bytes > bytes)
        destroy_block(p, take_idle(p, 0));
}

static block *get_block(pool *p, size_t size)
{
    for (size_t i = p->idle_count; i-- > 0;)
        if (p->idle[i]->size == size)
            return take_idle(p, i);
    block *b = create_block(p, size);
    if (b)
        return b;
    trim(p, 0, 0);
    return create_block(p, size);
}

void *pool_allocate(pool *p, size_t size)
{
    if (size == 0 || size > SIZE_MAX / 4)
        return NULL;
    pthread_mutex_lock(&p->lock);
    block *b = get_block(p, size_class(size));
    if (b && !tsearch(b, &p->in_use, compare_blocks)) {
        destroy_block(p, b);
        b = NULL;
    }
    pthread_mutex_unlock(&p->lock);
    return b ? b->address : NULL;
}

static block *find_block(const pool *p, const void *address)
{
    const block key = {(void *)address, .size = 1};
    block *const *found = tfind(&key, &p->in_use, compare_blocks);
    return found ? *found : NULL;
}

void pool_free(pool *p, void *address)
{
    pthread_mutex_lock(&p->lock);
    block *b = find_block(p, address);
    if (b) {
        tdelete(b, &p->in_use, compare_blocks);
        p->idle[p->idle_count++] = b;
        p->idle_bytes += b->size;
        trim(p, MAX_IDLE_BLOCKS - 1, p->idle_limit);
    }
    pthread_mutex_unlock(&p->lock);
}

bool pool_locate(pool *p, const void *address, size_t size, void **handle, size_t *offset)
{
    pthread_mutex_lock(&p->lock);
    const block *b = find_block(p, address);
    if (b) {
        *handle = b->handle;
        *offset = (uintptr_t)address - (uintptr_t)b->address;
    }
    const bool fits = b && size <= b->size - *offset;
    pthread_mutex_unlock(&p->lock);
    return fits;
}

void pool_trim(pool *p)
{
    pthread_mutex_lock(&p->lock);
    trim(p, 0, 0);
    pthread_mutex_unlock(&p->lock);
}
