/* A buffer that the library frees, once no memory object, stream or recording uses it. Counted. */
#pragma once

#include "driver/driver.h"

typedef struct allocation {
    shared counted;
    context *context;
    buffer buffer;
    size_t size;
    struct allocation *whole; /* that it is a part of, or null */
} allocation;

status allocation_create(allocation **out, context *c, size_t size, bool is_address);
/* `whole` must be an address. */
status allocation_part(allocation **out, allocation *whole, size_t offset, size_t size);

/* While it is listed, any address within it leads to it, as those of views do. */
status allocation_list(allocation *a);
void allocation_unlist(allocation *a);

/* Gives a new reference that keeps `b` alive, or null for an address of the caller's own. */
status allocation_holding(allocation **out, context *c, buffer b);
