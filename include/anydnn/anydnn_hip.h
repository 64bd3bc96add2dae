/// @file
/// Sharing devices, streams and memory with HIP code on AMD GPUs. No ROCm header is needed.
///
/// No call changes the thread's current device. The handle of a memory object on a HIP engine is a
/// device pointer: give one to dnnl_memory_create(), or ask for it with
/// dnnl_memory_get_data_handle().

#ifndef ANYDNN_ANYDNN_HIP_H
#define ANYDNN_ANYDNN_HIP_H

#include "anydnn/anydnn.h"

#ifdef __cplusplus
extern "C" {
#endif

/// What `hipCtx_t` points to.
struct ihipCtx_t;
/// What `hipStream_t` points to.
struct ihipStream_t;

/// Makes an engine on @p hip_device, numbered as for `hipSetDevice`, whatever ANYDNN_DEVICES lists.
DNNL_API dnnl_status_t anydnn_hip_engine_create(dnnl_engine_t *engine, int hip_device);

/// Makes an engine on the device of the caller's @p hip_context.
DNNL_API dnnl_status_t anydnn_hip_engine_create_from_context(dnnl_engine_t *engine,
                                                             struct ihipCtx_t *hip_context);

/// Returns the HIP device of @p engine.
DNNL_API dnnl_status_t anydnn_hip_engine_get_device(dnnl_engine_t engine, int *hip_device);

/// Returns the HIP context of @p engine.
DNNL_API dnnl_status_t anydnn_hip_engine_get_context(dnnl_engine_t engine,
                                                     struct ihipCtx_t **hip_context);

/// Makes a stream that executes on the caller's @p hip_stream, which must outlive it. NULL is the
/// device's default stream. Primitives may be executed while @p hip_stream is being captured; the
/// captured graph is valid for as long as the stream, the primitives and the buffers live.
DNNL_API dnnl_status_t anydnn_hip_stream_create(dnnl_stream_t *stream, dnnl_engine_t engine,
                                                struct ihipStream_t *hip_stream);

/// Returns the HIP stream that @p stream executes on.
DNNL_API dnnl_status_t anydnn_hip_stream_get(const_dnnl_stream_t stream,
                                             struct ihipStream_t **hip_stream);

#ifdef __cplusplus
}
#endif

#endif
