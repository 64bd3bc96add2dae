/* A device's memory, as its driver names it. Layers that only pass it on need no driver. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct buffer {
    void *handle;
    bool is_address; /* else it is opaque, as a cl_mem is */
    uint8_t
        host_bits; /* of an opaque buffer over the caller's memory: the low ones of its address */
} buffer;
