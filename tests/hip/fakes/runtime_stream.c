/* Memory, streams and graphs, which are CUDA's. */
#include "runtime.h"

#include <stdlib.h>

enum { MAX_STREAMS = 1024 };

/* A table, so that a pointer that is no stream can be told. */
static struct ihipStream_t {
    atomic_bool is_live;
    int device;
    cuda_stream stream;
} streams[MAX_STREAMS];

int hipGetStreamDeviceId(hip_stream stream)
{
    if (!stream)
        return fake_device();
    const bool is_known = (uintptr_t)stream - (uintptr_t)streams < sizeof streams;
    return is_known && stream->is_live ? stream->device : -1;
}

bool fake_reaches(hip_stream stream)
{
    return hipGetStreamDeviceId(stream) == fake_device();
}

cuda_stream fake_cuda_stream(hip_stream stream)
{
    return stream ? stream->stream : NULL;
}

#define ON_STREAM(stream)            \
    HIP_MAY_FAIL();                  \
    HIP_NEEDS(fake_reaches(stream)); \
    ON_CARD()

hip_result hipMalloc(void **address, size_t size)
{
    HIP_MAY_FAIL();
    ON_CARD();
    cuda_address made = 0;
    const hip_result result = counted(1, cuMemAlloc_v2(&made, size));
    *address = (void *)made; // NOLINT(performance-no-int-to-ptr)
    return result;
}

hip_result hipFree(void *address)
{
    ON_CARD();
    return address ? counted(-1, cuMemFree_v2((cuda_address)address)) : hipSuccess;
}

hip_result hipMemcpyAsync(void *to, const void *from, size_t size, hip_enum direction,
                          hip_stream stream)
{
    ON_STREAM(stream);
    cuda_stream s = fake_cuda_stream(stream);
    HIP_NEEDS(direction == hipMemcpyHostToDevice || direction == hipMemcpyDeviceToHost);
    return fake_result(direction == hipMemcpyHostToDevice
                           ? cuMemcpyHtoDAsync_v2((cuda_address)to, from, size, s)
                           : cuMemcpyDtoHAsync_v2(to, (cuda_address)from, size, s));
}

hip_result hipStreamCreateWithFlags(hip_stream *stream, unsigned flags)
{
    HIP_MAY_FAIL();
    ON_CARD();
    hip_stream s = streams;
    while (s < streams + MAX_STREAMS && atomic_exchange(&s->is_live, true))
        s++;
    HIP_NEEDS(s < streams + MAX_STREAMS);
    s->device = fake_device();
    const hip_result result = counted(1, cuStreamCreate(&s->stream, flags));
    s->is_live = result == hipSuccess;
    *stream = s;
    return result;
}

hip_result hipStreamDestroy(hip_stream stream)
{
    HIP_NEEDS(stream && hipGetStreamDeviceId(stream) >= 0);
    ON_CARD();
    const hip_result result = counted(-1, cuStreamDestroy_v2(stream->stream));
    stream->is_live = false;
    return result;
}

hip_result hipStreamSynchronize(hip_stream stream)
{
    ON_STREAM(stream);
    return fake_result(cuStreamSynchronize(fake_cuda_stream(stream)));
}

hip_result hipStreamIsCapturing(hip_stream stream, hip_enum *state)
{
    HIP_NEEDS(hipGetStreamDeviceId(stream) >= 0);
    ON_CARD();
    return fake_result(cuStreamIsCapturing(fake_cuda_stream(stream), state));
}

hip_result hipStreamBeginCapture(hip_stream stream, hip_enum mode)
{
    ON_STREAM(stream);
    HIP_NEEDS(ROCM_MAJOR >= 6);
    return fake_result(cuStreamBeginCapture_v2(fake_cuda_stream(stream), mode));
}

hip_result hipStreamEndCapture(hip_stream stream, hip_graph *graph)
{
    ON_CARD();
    const cuda_result ended = cuStreamEndCapture(fake_cuda_stream(stream), (cuda_graph *)graph);
    if (ended == CUDA_SUCCESS && fake_fails_now()) { /* a spoilt capture still ends */
        cuGraphDestroy((cuda_graph)*graph);
        return fake_result(hipErrorOutOfMemory);
    }
    return counted(1, ended);
}

hip_result hipThreadExchangeStreamCaptureMode(hip_enum *mode)
{
    return fake_result(cuThreadExchangeStreamCaptureMode(mode));
}

hip_result hipGraphInstantiateWithFlags(hip_runnable_graph *runnable, hip_graph graph,
                                        unsigned long long flags)
{
    HIP_MAY_FAIL();
    ON_CARD();
    return counted(
        1, cuGraphInstantiateWithFlags((cuda_runnable_graph *)runnable, (cuda_graph)graph, flags));
}

hip_result hipGraphLaunch(hip_runnable_graph runnable, hip_stream stream)
{
    ON_STREAM(stream);
    return fake_result(cuGraphLaunch((cuda_runnable_graph)runnable, fake_cuda_stream(stream)));
}

hip_result hipGraphDestroy(hip_graph graph)
{
    ON_CARD();
    return counted(-1, cuGraphDestroy((cuda_graph)graph));
}

hip_result hipGraphExecDestroy(hip_runnable_graph runnable)
{
    ON_CARD();
    return counted(-1, cuGraphExecDestroy((cuda_runnable_graph)runnable));
}
