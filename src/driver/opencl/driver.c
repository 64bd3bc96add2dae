/* Memory and queues. */
#include "driver/opencl/internal.h"

static status opencl_allocate(context *c, size_t size, buffer *out)
{
    /* Some runtimes would fail only at the first use. */
    if (size > (size_t)c->device.memory)
        return fail(dnnl_out_of_memory, "%zu bytes are more than the device's %" PRId64, size,
                    c->device.memory);
    cl_int code;
    const opencl_context *own = (const opencl_context *)c;
    void *handle = out->is_address
                       ? own->clDeviceMemAllocINTEL(c->handle, own->device, NULL, size, 0, &code)
                       : opencl.clCreateBuffer(c->handle, CL_MEM_READ_WRITE, size, NULL, &code);
    const status result =
        opencl_status(out->is_address ? "clDeviceMemAllocINTEL" : "clCreateBuffer", code);
    if (result != dnnl_success)
        return fail(code == CL_OUT_OF_RESOURCES ? dnnl_out_of_memory : result,
                    "allocating %zu bytes: %s", size, error_message());
    out->handle = handle;
    return dnnl_success;
}

static status opencl_hold(context *c, buffer *b, size_t size)
{
    cl_context owner;
    size_t capacity;
    TRY(opencl_blame_caller(
        OPENCL(clGetMemObjectInfo, b->handle, CL_MEM_CONTEXT, sizeof(cl_context), &owner, NULL),
        "the handle is no OpenCL buffer"));
    TRY(OPENCL(clGetMemObjectInfo, b->handle, CL_MEM_SIZE, sizeof capacity, &capacity, NULL));
    if (owner != c->handle)
        return invalid("the OpenCL buffer belongs to another context than the engine's");
    if (capacity < size)
        return invalid("the OpenCL buffer has %zu bytes, and the tensor needs %zu", capacity, size);
    void *on_host = NULL;
    TRY(OPENCL(clGetMemObjectInfo, b->handle, CL_MEM_HOST_PTR, sizeof on_host, &on_host, NULL));
    b->host_bits = (uint8_t)(uintptr_t)on_host;
    return OPENCL(clRetainMemObject, b->handle);
}

static status opencl_check_address(context *c, const void *address, size_t size)
{
    const char *base = NULL;
    size_t capacity = 0;
    TRY(OPENCL_USM(c, clGetMemAllocInfoINTEL, c->handle, address, CL_MEM_ALLOC_BASE_PTR_INTEL,
                   sizeof base, (void *)&base, NULL));
    if (!base)
        return c->device.reaches_system_memory || size == 0
                   ? dnnl_success
                   : invalid("%p is no unified shared memory of the engine's context", address);
    TRY(OPENCL_USM(c, clGetMemAllocInfoINTEL, c->handle, address, CL_MEM_ALLOC_SIZE_INTEL,
                   sizeof capacity, &capacity, NULL));
    const size_t left = capacity - ((const char *)address - base);
    if (left < size)
        return invalid(
            "the unified shared memory has %zu bytes from %p on, and the tensor needs %zu", left,
            address, size);
    return dnnl_success;
}

static void opencl_free(context *c, buffer b)
{
    if (b.is_address)
        ((const opencl_context *)c)->clMemBlockingFreeINTEL(c->handle, b.handle);
    else
        opencl.clReleaseMemObject(b.handle);
}

status opencl_keep_order(const queue *q)
{
    return q->needs_barriers ? OPENCL(clEnqueueBarrierWithWaitList, q->handle, 0, NULL, NULL)
                             : dnnl_success;
}

static status opencl_wait(const queue *q)
{
    return OPENCL(clFinish, q->handle);
}

static status copy_usm(const queue *q, void *to, const void *from, size_t size)
{
    return OPENCL_USM(q->context, clEnqueueMemcpyINTEL, q->handle, CL_TRUE, to, from, size, 0, NULL,
                      NULL);
}

static status opencl_upload(const queue *q, buffer to, size_t offset, const void *from, size_t size)
{
    TRY(opencl_keep_order(q));
    if (to.is_address)
        return copy_usm(q, (char *)to.handle + offset, from, size);
    TRY(OPENCL(clEnqueueWriteBuffer, q->handle, to.handle, CL_TRUE, offset, size, from, 0, NULL,
               NULL));
    /* A blocking write may return once it has copied the bytes, before other queues see them. */
    return opencl_wait(q);
}

static status opencl_download(const queue *q, void *to, buffer from, size_t offset, size_t size)
{
    TRY(opencl_keep_order(q));
    if (from.is_address)
        return copy_usm(q, to, (char *)from.handle + offset, size);
    return OPENCL(clEnqueueReadBuffer, q->handle, from.handle, CL_TRUE, offset, size, to, 0, NULL,
                  NULL);
}

static status opencl_create_queue(context *c, queue *out)
{
    cl_int code;
    *out = (queue){c, opencl.clCreateCommandQueue(c->handle, opencl_device_of(c), 0, &code)};
    return opencl_status("clCreateCommandQueue", code);
}

static void opencl_destroy_queue(queue *q)
{
    opencl.clReleaseCommandQueue(q->handle);
}

driver opencl_driver = {
    .name = "opencl",
    .find = opencl_find,
    .open = opencl_open,
    .allocate = opencl_allocate,
    .hold = opencl_hold,
    .check_address = opencl_check_address,
    .free = opencl_free,
    .upload = opencl_upload,
    .download = opencl_download,
    .create_queue = opencl_create_queue,
    .destroy_queue = opencl_destroy_queue,
    .wait = opencl_wait,
    .compile = opencl_compile,
    .load = opencl_load_kernel,
    .launch = opencl_launch,
};
