/* A buffer that the library frees, once no memory object, stream or recording uses it. Counted. */
#pragma once

#include "driver/driver.h"

typedef struct {
    shared counted;
    context *context;
    buffer buffer;
    size_t size;
} allocation;

status allocation_create(allocation **out, context *c, size_t size, bool is_address);

/* While it is listed, any address within it leads to it, as those of views do. */
status allocation_list(allocation *a);
void allocation_unlist(allocation *a);

/* Gives a new reference that keeps `b` alive, or null for an address of the caller's own. */
status allocation_holding(allocation **out, context *c, buffer b);
