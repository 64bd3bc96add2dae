/// @file
/// The Graph API with OpenCL's contexts and events.

#ifndef ONEAPI_DNNL_DNNL_GRAPH_OCL_H
#define ONEAPI_DNNL_DNNL_GRAPH_OCL_H

#include "oneapi/dnnl/dnnl_graph.h"

#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

/// A caller's functions for memory on a device.
typedef void *(*dnnl_graph_ocl_allocate_f)(size_t size, size_t alignment, cl_device_id device,
                                           cl_context context);
typedef void (*dnnl_graph_ocl_deallocate_f)(void *buf, cl_device_id device, cl_context context,
                                            cl_event event);

/// Makes an allocator for GPU engines. Their scratch memory belongs to streams, so neither function
/// is ever called.
DNNL_API dnnl_status_t dnnl_graph_ocl_interop_allocator_create(
    dnnl_graph_allocator_t *allocator, dnnl_graph_ocl_allocate_f ocl_malloc,
    dnnl_graph_ocl_deallocate_f ocl_free);

/// Like dnnl_ocl_interop_engine_create().
DNNL_API dnnl_status_t dnnl_graph_ocl_interop_make_engine_with_allocator(
    dnnl_engine_t *engine, cl_device_id device, cl_context context,
    const_dnnl_graph_allocator_t alloc);

/// Like dnnl_ocl_interop_engine_create_from_cache_blob().
DNNL_API dnnl_status_t dnnl_graph_ocl_interop_make_engine_from_cache_blob_with_allocator(
    dnnl_engine_t *engine, cl_device_id device, cl_context context,
    const_dnnl_graph_allocator_t alloc, size_t size, const uint8_t *cache_blob);

/// These two execute with events, as dnnl_ocl_interop_primitive_execute() does.
DNNL_API dnnl_status_t dnnl_graph_ocl_interop_compiled_partition_execute(
    const_dnnl_graph_compiled_partition_t compiled_partition, dnnl_stream_t stream,
    size_t num_inputs, const_dnnl_graph_tensor_t *inputs, size_t num_outputs,
    const_dnnl_graph_tensor_t *outputs, const cl_event *deps, int ndeps, cl_event *return_event);
DNNL_API dnnl_status_t dnnl_graph_ocl_interop_compiled_partition_execute_v2(
    const_dnnl_graph_compiled_partition_t compiled_partition, dnnl_stream_t stream,
    size_t num_inputs, const_dnnl_graph_tensor_t *inputs, size_t num_outputs,
    const_dnnl_graph_tensor_t *outputs, const_dnnl_graph_tensor_t scratchpad, const cl_event *deps,
    int ndeps, cl_event *return_event);

#ifdef __cplusplus
}
#endif

#endif
