/// @file
/// Sharing streams and memory with CUDA code. No CUDA header is needed.
///
/// CUDA engines use their device's primary context, as the CUDA runtime and PyTorch do. The handle
/// of a memory object on such an engine is a device pointer.

#ifndef ANYDNN_ANYDNN_CUDA_H
#define ANYDNN_ANYDNN_CUDA_H

#include "anydnn/anydnn.h"

#ifdef __cplusplus
extern "C" {
#endif

/// What `CUstream` and `cudaStream_t` point to.
struct CUstream_st;

/// Makes a stream that executes on the caller's @p cuda_stream, which must outlive it. NULL is
/// CUDA's default stream. Primitives may be executed while @p cuda_stream is being captured; the
/// captured graph is valid for as long as the stream and the primitives live.
DNNL_API dnnl_status_t anydnn_cuda_stream_create(dnnl_stream_t *stream, dnnl_engine_t engine,
                                                 struct CUstream_st *cuda_stream);

/// Returns the CUDA stream that @p stream executes on.
DNNL_API dnnl_status_t anydnn_cuda_stream_get(const_dnnl_stream_t stream,
                                              struct CUstream_st **cuda_stream);

#ifdef __cplusplus
}
#endif

#endif
