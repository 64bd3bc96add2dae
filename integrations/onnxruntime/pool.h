/* A GPU's memory for ONNX Runtime's tensors. Those are allocated on every run and drivers allocate
 * slowly, so some freed blocks are kept.
 *
 * ONNX Runtime wants addresses, and points into the middle of them. An OpenCL buffer has none, so
 * it gets a range of the host's address space that has no memory behind it. */
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#include <pthread.h>
#include <stdbool.h>

enum { MAX_IDLE_BLOCKS = 256 };

typedef struct block block;

typedef struct {
    dnnl_engine_t engine;
    bool has_addresses; /* its handles are device pointers */
    size_t idle_limit;  /* in bytes */
    pthread_mutex_t lock;
    void *in_use;                 /* a tree, by address */
    block *idle[MAX_IDLE_BLOCKS]; /* the oldest first */
    size_t idle_count, idle_bytes;
} pool;

/* Null if there is no room. */
void *pool_allocate(pool *p, size_t size);

void pool_free(pool *p, void *address);

/* Finds the buffer that has `size` bytes at `address`. */
bool pool_locate(pool *p, const void *address, size_t size, void **handle, size_t *offset);

/* Gives the idle blocks back to the driver. */
void pool_trim(pool *p);
