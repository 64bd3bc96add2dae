/* Memory, which is the host's, and streams and graphs, which count launches. */
#include "mock.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

struct CUgraph_st {
    long launches;
};

struct CUstream_st {
    cuda_context_handle context;
    cuda_graph capture;
    bool is_blocking;
    bool is_strict; /* its capture forbids every thread to block */
};

static atomic_long launches;
static atomic_size_t allocated_bytes;
static atomic_int strict_captures, blocking_captures;
static _Thread_local cuda_enum capture_mode;

bool mock_may_block(void)
{
    return strict_captures == 0 || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED;
}

bool mock_is_blocking(cuda_stream stream)
{
    return stream->is_blocking;
}

bool mock_default_stream_is_usable(void)
{
    return blocking_captures == 0;
}

void mock_enqueue(cuda_stream stream)
{
    if (stream && stream->capture)
        stream->capture->launches++;
    else
        launches++;
}

long mock_launch_count(void)
{
    return launches;
}

size_t mock_allocated_bytes(void)
{
    return allocated_bytes;
}

static void *on_host(cuda_address address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

cuda_result cuMemAlloc_v2(cuda_address *address, size_t size)
{
    MAY_FAIL();
    NEED_TO_BLOCK();
    NEED(size > 0);
    void *bytes;
    if (size > (size_t)mock_card()->gigabytes << 30 || posix_memalign(&bytes, 256, size) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    allocated_bytes += malloc_usable_size(bytes);
    *address = (cuda_address)bytes;
    return CUDA_SUCCESS;
}

cuda_result cuMemFree_v2(cuda_address address)
{
    NEED_TO_BLOCK();
    allocated_bytes -= malloc_usable_size(on_host(address));
    free(on_host(address));
    return CUDA_SUCCESS;
}

cuda_result cuMemcpyHtoDAsync_v2(cuda_address to, const void *from, size_t size, cuda_stream stream)
{
    MAY_FAIL();
    NEED_CONTEXT();
    NEED(!stream || !stream->capture);
    memcpy(on_host(to), from, size);
    return CUDA_SUCCESS;
}

cuda_result cuMemcpyDtoHAsync_v2(void *to, cuda_address from, size_t size, cuda_stream stream)
{
    return cuMemcpyHtoDAsync_v2((cuda_address)to, on_host(from), size, stream);
}

cuda_result cuStreamCreate(cuda_stream *stream, unsigned flags)
{
    MAY_FAIL();
    NEED_CONTEXT();
    NEED(flags <= CU_STREAM_NON_BLOCKING);
    *stream = calloc(1, sizeof **stream);
    if (!*stream)
        return CUDA_ERROR_OUT_OF_MEMORY;
    mock_objects++;
    (*stream)->is_blocking = flags == CU_STREAM_DEFAULT;
    return cuCtxGetCurrent(&(*stream)->context);
}

cuda_result cuStreamDestroy_v2(cuda_stream stream)
{
    NEED(stream && !stream->capture);
    mock_objects--;
    free(stream);
    return CUDA_SUCCESS;
}

cuda_result cuStreamSynchronize(cuda_stream stream)
{
    MAY_FAIL();
    NEED_TO_BLOCK();
    NEED_OR(CAPTURE_UNSUPPORTED, !stream || !stream->capture);
    return mock_device_error;
}

cuda_result cuStreamGetCtx(cuda_stream stream, cuda_context_handle *context)
{
    if (!stream)
        return cuCtxGetCurrent(context);
    *context = stream->context;
    return CUDA_SUCCESS;
}

cuda_result cuStreamIsCapturing(cuda_stream stream, cuda_enum *state)
{
    *state = stream && stream->capture;
    return CUDA_SUCCESS;
}

cuda_result cuStreamBeginCapture_v2(cuda_stream stream, cuda_enum mode)
{
    MAY_FAIL();
    NEED_OR(CAPTURE_UNSUPPORTED, stream && !stream->capture);
    stream->capture = calloc(1, sizeof *stream->capture);
    mock_objects++;
    stream->is_strict = mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    strict_captures += stream->is_strict;
    blocking_captures += stream->is_blocking;
    return CUDA_SUCCESS;
}

cuda_result cuStreamEndCapture(cuda_stream stream, cuda_graph *graph)
{
    NEED(stream && stream->capture);
    *graph = stream->capture;
    stream->capture = NULL;
    strict_captures -= stream->is_strict;
    blocking_captures -= stream->is_blocking;
    return CUDA_SUCCESS;
}

cuda_result cuThreadExchangeStreamCaptureMode(cuda_enum *mode)
{
    const cuda_enum old = capture_mode;
    capture_mode = *mode;
    *mode = old;
    return CUDA_SUCCESS;
}

cuda_result cuGraphInstantiateWithFlags(cuda_runnable_graph *runnable, cuda_graph graph,
                                        unsigned long long flags)
{
    MAY_FAIL();
    NEED(graph && flags == 0);
    cuda_graph copy = malloc(sizeof *copy);
    if (!copy)
        return CUDA_ERROR_OUT_OF_MEMORY;
    mock_objects++;
    *copy = *graph;
    *runnable = (cuda_runnable_graph)copy;
    return CUDA_SUCCESS;
}

cuda_result cuGraphLaunch(cuda_runnable_graph runnable, cuda_stream stream)
{
    MAY_FAIL();
    NEED_OR(CAPTURE_UNSUPPORTED, !stream || !stream->capture);
    launches += ((cuda_graph)runnable)->launches;
    return CUDA_SUCCESS;
}

cuda_result cuGraphDestroy(cuda_graph graph)
{
    mock_objects--;
    free(graph);
    return CUDA_SUCCESS;
}

cuda_result cuGraphExecDestroy(cuda_runnable_graph runnable)
{
    mock_objects--;
    free(runnable);
    return CUDA_SUCCESS;
}
