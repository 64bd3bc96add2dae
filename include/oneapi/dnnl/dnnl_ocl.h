/// @file
/// Sharing contexts, queues, memory and events with OpenCL code, on any vendor's platform.
///
/// The library retains each OpenCL object that it is given, for as long as it needs it. The objects
/// that it returns are borrowed, except events.

#ifndef ONEAPI_DNNL_DNNL_OCL_H
#define ONEAPI_DNNL_DNNL_OCL_H

#include "oneapi/dnnl/dnnl.h"
#include "oneapi/dnnl/dnnl_ocl_types.h"

#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Makes a GPU engine of a @p device or sub-device that is in @p context. A device of CPU type is
/// refused unless ANYDNN_DEVICES has `opencl-cpu`.
DNNL_API dnnl_status_t dnnl_ocl_interop_engine_create(dnnl_engine_t *engine, cl_device_id device,
                                                      cl_context context);

/// Gives the context of @p engine.
DNNL_API dnnl_status_t dnnl_ocl_interop_engine_get_context(dnnl_engine_t engine,
                                                           cl_context *context);

/// Gives the device of @p engine.
DNNL_API dnnl_status_t dnnl_ocl_interop_get_device(dnnl_engine_t engine, cl_device_id *device);

/// Writes the key under which to keep the cache blob of an engine on @p device. With a NULL
/// @p cache_blob_id, only writes the @p size that it needs.
DNNL_API dnnl_status_t dnnl_ocl_interop_engine_get_cache_blob_id(cl_device_id device, size_t *size,
                                                                 uint8_t *cache_blob_id);

/// Serialises what @p engine has found out about its device. With a NULL @p cache_blob, only writes
/// the @p size that it needs.
DNNL_API dnnl_status_t dnnl_ocl_interop_engine_get_cache_blob(dnnl_engine_t engine, size_t *size,
                                                              uint8_t *cache_blob);

/// Makes an engine that takes its device's facts from a cache blob of @p size bytes.
DNNL_API dnnl_status_t dnnl_ocl_interop_engine_create_from_cache_blob(dnnl_engine_t *engine,
                                                                      cl_device_id device,
                                                                      cl_context context,
                                                                      size_t size,
                                                                      const uint8_t *cache_blob);

/// Makes a stream that executes on @p command_queue, which has the engine's context and device, and
/// any properties.
DNNL_API dnnl_status_t dnnl_ocl_interop_stream_create(dnnl_stream_t *stream, dnnl_engine_t engine,
                                                      cl_command_queue command_queue);

/// Gives the queue that @p stream executes on.
DNNL_API dnnl_status_t dnnl_ocl_interop_stream_get_command_queue(dnnl_stream_t stream,
                                                                 cl_command_queue *command_queue);

/// Like dnnl_memory_create(), with a @p handle of this @p memory_kind. Unified shared memory gives
/// #dnnl_unimplemented on a device that lacks it.
DNNL_API dnnl_status_t dnnl_ocl_interop_memory_create(dnnl_memory_t *memory,
                                                      const_dnnl_memory_desc_t memory_desc,
                                                      dnnl_engine_t engine,
                                                      dnnl_ocl_interop_memory_kind_t memory_kind,
                                                      void *handle);

/// The same, with one of @p handles for each buffer of the tensor.
DNNL_API dnnl_status_t dnnl_ocl_interop_memory_create_v2(dnnl_memory_t *memory,
                                                         const_dnnl_memory_desc_t memory_desc,
                                                         dnnl_engine_t engine,
                                                         dnnl_ocl_interop_memory_kind_t memory_kind,
                                                         int nhandles, void **handles);

/// Tells which kind of handle @p memory has.
DNNL_API dnnl_status_t dnnl_ocl_interop_memory_get_memory_kind(
    const_dnnl_memory_t memory, dnnl_ocl_interop_memory_kind_t *memory_kind);

/// Gives the buffer of a @p memory of kind #dnnl_ocl_interop_buffer.
DNNL_API dnnl_status_t dnnl_ocl_interop_memory_get_mem_object(const_dnnl_memory_t memory,
                                                              cl_mem *mem_object);

/// Points such a @p memory at another buffer of the engine's context.
DNNL_API dnnl_status_t dnnl_ocl_interop_memory_set_mem_object(dnnl_memory_t memory,
                                                              cl_mem mem_object);

/// Like dnnl_primitive_execute(), but the work waits for the @p ndeps events of @p deps. Unless it
/// is NULL, @p return_event gets an event for the end of the work, which the caller releases. An
/// in-order stream needs none, and gives NULL.
DNNL_API dnnl_status_t dnnl_ocl_interop_primitive_execute(const_dnnl_primitive_t primitive,
                                                          dnnl_stream_t stream, int nargs,
                                                          const dnnl_exec_arg_t *args,
                                                          const cl_event *deps, int ndeps,
                                                          cl_event *return_event);

#ifdef __cplusplus
}
#endif

#endif
