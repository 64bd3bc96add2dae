/* Memory objects that are plain runs of bytes. */
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

/* `handle` is an address or an OpenCL buffer. */
dnnl_status_t bytes_create(dnnl_memory_t *out, dnnl_engine_t engine, void *handle, size_t offset,
                           size_t size);

dnnl_status_t bytes_allocate(dnnl_memory_t *out, dnnl_engine_t engine, size_t size);

/* Between any two engines. Returns when the copy is done. */
dnnl_status_t bytes_copy(dnnl_memory_t to, dnnl_memory_t from, dnnl_stream_t stream);
