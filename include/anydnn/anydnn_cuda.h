/// @file
/// Sharing streams and memory with CUDA code. No CUDA header is needed.
///
/// CUDA engines use their device's primary context, as the CUDA runtime and PyTorch do, and no call
/// changes the thread's current context. The handle of a memory object on such an engine is a
/// device pointer: give one to dnnl_memory_create(), or ask for it with
/// dnnl_memory_get_data_handle().

#ifndef ANYDNN_ANYDNN_CUDA_H
#define ANYDNN_ANYDNN_CUDA_H

#include "anydnn/anydnn.h"

#ifdef __cplusplus
extern "C" {
#endif

/// What `CUcontext` points to.
struct CUctx_st;
/// What `CUstream` and `cudaStream_t` point to.
struct CUstream_st;

/// Makes an engine on the caller's @p cuda_context, which must outlive it and all that is made on
/// it.
DNNL_API dnnl_status_t anydnn_cuda_engine_create(dnnl_engine_t *engine,
                                                 struct CUctx_st *cuda_context);

/// Returns the CUDA context of @p engine.
DNNL_API dnnl_status_t anydnn_cuda_engine_get_context(dnnl_engine_t engine,
                                                      struct CUctx_st **cuda_context);

/// Makes a stream that executes on the caller's @p cuda_stream, which must outlive it. NULL is
/// CUDA's default stream. Primitives may be executed while @p cuda_stream is being captured; the
/// captured graph is valid for as long as the stream, the primitives and the buffers live.
DNNL_API dnnl_status_t anydnn_cuda_stream_create(dnnl_stream_t *stream, dnnl_engine_t engine,
                                                 struct CUstream_st *cuda_stream);

/// Returns the CUDA stream that @p stream executes on.
DNNL_API dnnl_status_t anydnn_cuda_stream_get(const_dnnl_stream_t stream,
                                              struct CUstream_st **cuda_stream);

#ifdef __cplusplus
}
#endif

#endif
