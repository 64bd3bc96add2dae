/* Memory, streams and graphs. */
#include "driver/cuda/internal.h"

static status cuda_allocate(context *c, size_t size, buffer *out)
{
    TRY(cuda_check_not_reset(c));
    IN_CONTEXT_BESIDE_CAPTURES(c);
    cuda_address address;
    const status result = CUDA(cuMemAlloc, &address, size);
    if (result != dnnl_success)
        return fail(result, "allocating %zu bytes: %s", size, error_message());
    *out = (buffer){(void *)address, true}; // NOLINT(performance-no-int-to-ptr)
    return dnnl_success;
}

static void cuda_free(context *c, buffer b)
{
    if (cuda_was_reset(c))
        return;
    IN_CONTEXT_BESIDE_CAPTURES(c);
    cuda.cuMemFree((cuda_address)b.handle);
}

static bool cuda_is_capturing(const queue *q)
{
    if (cuda_was_reset(q->context))
        return false;
    IN_CONTEXT(q->context);
    cuda_enum state = CU_STREAM_CAPTURE_STATUS_NONE;
    cuda.cuStreamIsCapturing(q->handle, &state);
    return state != CU_STREAM_CAPTURE_STATUS_NONE;
}

static status cuda_wait(const queue *q)
{
    TRY(cuda_check_not_reset(q->context));
    IN_CONTEXT_BESIDE_CAPTURES(q->context);
    return CUDA(cuStreamSynchronize, q->handle);
}

static status cuda_upload(const queue *q, buffer to, size_t offset, const void *from, size_t size)
{
    TRY(cuda_check_not_reset(q->context));
    IN_CONTEXT_BESIDE_CAPTURES(q->context);
    TRY(CUDA(cuMemcpyHtoDAsync, (cuda_address)to.handle + offset, from, size, q->handle));
    return cuda_wait(q);
}

static status cuda_download(const queue *q, void *to, buffer from, size_t offset, size_t size)
{
    TRY(cuda_check_not_reset(q->context));
    IN_CONTEXT_BESIDE_CAPTURES(q->context);
    TRY(CUDA(cuMemcpyDtoHAsync, to, (cuda_address)from.handle + offset, size, q->handle));
    return cuda_wait(q);
}

static status create_stream(context *c, unsigned flags, queue *out)
{
    TRY(cuda_check_not_reset(c));
    IN_CONTEXT_BESIDE_CAPTURES(c);
    cuda_stream stream;
    TRY(CUDA(cuStreamCreate, &stream, flags));
    *out = (queue){c, stream};
    return dnnl_success;
}

static status cuda_create_queue(context *c, queue *out)
{
    return create_stream(c, CU_STREAM_DEFAULT, out);
}

static status cuda_create_capture_queue(context *c, queue *out)
{
    return create_stream(c, CU_STREAM_NON_BLOCKING, out);
}

static void cuda_destroy_queue(queue *q)
{
    if (cuda_was_reset(q->context))
        return;
    IN_CONTEXT_BESIDE_CAPTURES(q->context);
    cuda.cuStreamDestroy(q->handle);
}

static status cuda_begin_capture(const queue *q)
{
    TRY(cuda_check_not_reset(q->context));
    IN_CONTEXT(q->context);
    return CUDA(cuStreamBeginCapture, q->handle, CU_STREAM_CAPTURE_MODE_RELAXED);
}

static status cuda_end_capture(const queue *q, void **graph)
{
    TRY(cuda_check_not_reset(q->context));
    IN_CONTEXT_BESIDE_CAPTURES(q->context);
    cuda_graph captured;
    cuda_runnable_graph runnable = NULL;
    TRY(CUDA(cuStreamEndCapture, q->handle, &captured));
    const status result = CUDA(cuGraphInstantiateWithFlags, &runnable, captured, 0);
    cuda.cuGraphDestroy(captured);
    *graph = runnable;
    return result;
}

static status cuda_launch_graph(const queue *q, void *graph)
{
    TRY(cuda_check_not_reset(q->context));
    IN_CONTEXT(q->context);
    return CUDA(cuGraphLaunch, graph, q->handle);
}

static void cuda_destroy_graph(context *c, void *graph)
{
    if (cuda_was_reset(c))
        return;
    IN_CONTEXT_BESIDE_CAPTURES(c);
    cuda.cuGraphExecDestroy(graph);
}

driver cuda_driver = {
    .name = "cuda",
    .find = cuda_find,
    .open = cuda_open,
    .was_reset = cuda_was_reset,
    .allocate = cuda_allocate,
    .free = cuda_free,
    .upload = cuda_upload,
    .download = cuda_download,
    .create_queue = cuda_create_queue,
    .destroy_queue = cuda_destroy_queue,
    .wait = cuda_wait,
    .compile = cuda_compile,
    .load = cuda_load_kernel,
    .launch = cuda_launch,
    .describe_tensor = cuda_describe_tensor,
    .aim_tensor = cuda_aim_tensor,
    .is_capturing = cuda_is_capturing,
    .create_capture_queue = cuda_create_capture_queue,
    .begin_capture = cuda_begin_capture,
    .end_capture = cuda_end_capture,
    .launch_graph = cuda_launch_graph,
    .destroy_graph = cuda_destroy_graph,
};
