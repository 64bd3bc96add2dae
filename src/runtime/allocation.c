#include "runtime/allocation.h"

#include "core/brief_lock.h"

#include <search.h>
#include <stdlib.h>

static void *listed; /* a tree, under the brief lock */

static void destroy_allocation(void *self)
{
    allocation *a = self;
    if (a->whole)
        release(a->whole);
    else
        a->context->driver->free(a->context, a->buffer);
    release(a->context);
    free(a);
}

/* Takes over `b`, even if it fails. */
static status adopt(allocation **out, context *c, buffer b, size_t size)
{
    allocation *a = malloc(sizeof *a);
    if (!a) {
        c->driver->free(c, b);
        return out_of_memory();
    }
    *a = (allocation){.context = retain(c), b, size};
    shared_init(&a->counted, destroy_allocation);
    *out = a;
    return dnnl_success;
}

status allocation_create(allocation **out, context *c, size_t size, bool is_address)
{
    buffer b = {NULL, is_address};
    TRY(c->driver->allocate(c, size, &b));
    return adopt(out, c, b, size);
}

status allocation_part(allocation **out, allocation *whole, size_t offset, size_t size)
{
    allocation *a = *out = malloc(sizeof *a);
    if (!a)
        return out_of_memory();
    const buffer start = {(char *)whole->buffer.handle + offset, true};
    *a = (allocation){.context = retain(whole->context), start, size, retain(whole)};
    shared_init(&a->counted, destroy_allocation);
    return dnnl_success;
}

/* Ranges that overlap on one device are equal. */
static int compare_ranges(const void *left, const void *right)
{
    const allocation *a = left, *b = right;
    if (a->context->handle != b->context->handle)
        return (uintptr_t)a->context->handle < (uintptr_t)b->context->handle ? -1 : 1;
    const uintptr_t a_start = (uintptr_t)a->buffer.handle, b_start = (uintptr_t)b->buffer.handle;
    return a_start + a->size <= b_start ? -1 : b_start + b->size <= a_start;
}

status allocation_list(allocation *a)
{
    if (!a->buffer.is_address)
        return dnnl_success;
    brief_lock();
    const bool is_listed = tsearch(a, &listed, compare_ranges);
    brief_unlock();
    return is_listed ? dnnl_success : out_of_memory();
}

void allocation_unlist(allocation *a)
{
    if (!a->buffer.is_address)
        return;
    brief_lock();
    tdelete(a, &listed, compare_ranges);
    brief_unlock();
}

status allocation_holding(allocation **out, context *c, buffer b)
{
    /* The driver counts the references to an opaque buffer, whoever made it. */
    if (!b.is_address) {
        TRY(c->driver->hold(c, &b, 0));
        return adopt(out, c, b, 0);
    }
    brief_lock();
    allocation **found = tfind(&(allocation){.context = c, b, 1}, &listed, compare_ranges);
    *out = found ? retain(*found) : NULL;
    brief_unlock();
    return dnnl_success;
}
