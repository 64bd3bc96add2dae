/* A handle of rocBLAS or MIOpen serves one thread, one device and one stream at a time. Each thread
 * makes its own on first use, and it is freed when the thread ends or the last engine goes. */
#pragma once

#include "driver/hip/internal.h"

typedef struct {
    status (*create)(void **handle); /* on the current device's default stream */
    status (*bind)(void *handle, hip_stream stream);
    void (*destroy)(void *handle);
    bool owns_kernels; /* a graph that has captured its work needs it from then on */
} handle_kind;

/* Declines unless `c` is a HIP device and ANYDNN_VENDOR_LIBS is 1. */
status check_vendor_libraries_wanted(const context *c);
/* Loads a library that must be built on the HIP runtime that is in use. */
status load_vendor_library(const library_file *file, const char *const *symbols, void *table);

/* The device must be current. */
status thread_handle(const handle_kind *kind, context *c, void **out);
status thread_handle_on(const handle_kind *kind, const queue *q, void **out);
