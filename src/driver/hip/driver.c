/* Memory, streams and graphs. */
#include "driver/hip/internal.h"

#include <stdlib.h>

static status hip_allocate(context *c, size_t size, buffer *out)
{
    ON_DEVICE_BESIDE_CAPTURES(c);
    void *address;
    const status result = HIP(hipMalloc, &address, size);
    if (result != dnnl_success)
        return fail(result, "allocating %zu bytes: %s", size, error_message());
    *out = (buffer){address, true};
    return dnnl_success;
}

static void hip_free(context *c, buffer b)
{
    WHILE_FREEING(c);
    hip.hipFree(b.handle);
}

static bool hip_is_capturing(const queue *q)
{
    /* The default stream cannot be, and asking is an error while another one is. */
    hip_enum state = hipStreamCaptureStatusNone;
    if (q->handle)
        hip.hipStreamIsCapturing(q->handle, &state);
    return state != hipStreamCaptureStatusNone;
}

static status hip_wait(const queue *q)
{
    ON_DEVICE_BESIDE_CAPTURES(q->context);
    return HIP(hipStreamSynchronize, q->handle);
}

static status copy(const queue *q, void *to, const void *from, size_t size, hip_enum direction)
{
    ON_DEVICE_BESIDE_CAPTURES(q->context);
    TRY(HIP(hipMemcpyAsync, to, from, size, direction, q->handle));
    return HIP(hipStreamSynchronize, q->handle);
}

static status hip_upload(const queue *q, buffer to, size_t offset, const void *from, size_t size)
{
    return copy(q, (char *)to.handle + offset, from, size, hipMemcpyHostToDevice);
}

static status hip_download(const queue *q, void *to, buffer from, size_t offset, size_t size)
{
    return copy(q, to, (const char *)from.handle + offset, size, hipMemcpyDeviceToHost);
}

static status create_stream(context *c, unsigned flags, queue *out)
{
    ON_DEVICE_BESIDE_CAPTURES(c);
    hip_stream stream;
    TRY(HIP(hipStreamCreateWithFlags, &stream, flags));
    *out = (queue){c, stream};
    return dnnl_success;
}

static status hip_create_queue(context *c, queue *out)
{
    return create_stream(c, 0, out);
}

static status hip_create_capture_queue(context *c, queue *out)
{
    return create_stream(c, HIP_STREAM_NON_BLOCKING, out);
}

static void hip_destroy_queue(queue *q)
{
    WHILE_FREEING(q->context);
    hip.hipStreamDestroy(q->handle);
}

static status hip_begin_capture(const queue *q)
{
    ON_DEVICE(q->context);
    return HIP(hipStreamBeginCapture, q->handle, hipStreamCaptureModeRelaxed);
}

/* In some releases a runnable graph points into the captured one, so they live together. */
typedef struct {
    hip_graph captured;
    hip_runnable_graph runnable;
} graph_pair;

static status hip_end_capture(const queue *q, void **graph)
{
    HIP_SCOPE(q->context, true); /* the capture must end, whatever else fails */
    hip_graph captured;
    TRY(HIP(hipStreamEndCapture, q->handle, &captured));
    graph_pair *pair = malloc(sizeof *pair);
    status result = pair ? scope.entered : out_of_memory();
    if (result == dnnl_success)
        result = HIP(hipGraphInstantiateWithFlags, &pair->runnable, captured, 0);
    if (result != dnnl_success) {
        hip.hipGraphDestroy(captured);
        free(pair);
        return result;
    }
    pair->captured = captured;
    *graph = pair;
    return dnnl_success;
}

static status hip_launch_graph(const queue *q, void *graph)
{
    ON_DEVICE(q->context);
    return HIP(hipGraphLaunch, ((graph_pair *)graph)->runnable, q->handle);
}

static void hip_destroy_graph(context *c, void *graph)
{
    WHILE_FREEING(c);
    graph_pair *pair = graph;
    hip.hipGraphExecDestroy(pair->runnable);
    hip.hipGraphDestroy(pair->captured);
    free(pair);
}

driver hip_driver = {
    .name = "hip",
    .find = hip_find,
    .open = hip_open,
    .rest = hip_rest,
    .allocate = hip_allocate,
    .free = hip_free,
    .upload = hip_upload,
    .download = hip_download,
    .create_queue = hip_create_queue,
    .destroy_queue = hip_destroy_queue,
    .wait = hip_wait,
    .compile = hip_compile,
    .load = hip_load_kernel,
    .launch = hip_launch,
    .is_capturing = hip_is_capturing,
    .create_capture_queue = hip_create_capture_queue,
    .begin_capture = hip_begin_capture,
    .end_capture = hip_end_capture,
    .launch_graph = hip_launch_graph,
    .destroy_graph = hip_destroy_graph,
};
