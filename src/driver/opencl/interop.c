#include "driver/discovery.h"
#include "driver/fork.h"
#include "driver/opencl/internal.h"

static status check_membership(cl_device_id device, cl_context handle)
{
    cl_device_id members[MAX_DEVICES];
    size_t size;
    TRY(opencl_blame_caller(
        OPENCL(clGetContextInfo, handle, CL_CONTEXT_DEVICES, sizeof members, members, &size),
        "the OpenCL context does not list its devices"));
    /* Some runtimes list a sub-device under its root. */
    for (; device; device = opencl_parent(device))
        for (size_t i = 0; i < size / sizeof(cl_device_id); i++)
            if (members[i] == device)
                return dnnl_success;
    return invalid("the OpenCL device is not in the context");
}

static status check_device(cl_device_id device, cl_context handle)
{
    TRY(check_membership(device, handle));
    if (opencl_is_cpu(device) && !driver_is_selected("opencl-cpu"))
        return invalid("the OpenCL device is a CPU, which counts as a GPU only when ANYDNN_DEVICES "
                       "has opencl-cpu");
    if (!opencl_number(device, CL_DEVICE_COMPILER_AVAILABLE))
        return invalid("the OpenCL device has no compiler");
    return dnnl_success;
}

status opencl_adopt_context(cl_device_id device, cl_context handle, const device_info *facts,
                            context **out)
{
    TRY(opencl_load());
    opencl_begin_queries();
    const status verdict = check_device(device, handle);
    TRY(opencl_check_queries());
    TRY(verdict);
    return opencl_new_context(device, handle, facts, out);
}

status opencl_adopt_queue(context *c, cl_command_queue handle, queue *out)
{
    TRY(check_gpus_usable());
    cl_context owner;
    cl_device_id device;
    cl_command_queue_properties properties;
    TRY(opencl_blame_caller(
        OPENCL(clGetCommandQueueInfo, handle, CL_QUEUE_CONTEXT, sizeof(cl_context), &owner, NULL),
        "the handle is no OpenCL queue"));
    TRY(OPENCL(clGetCommandQueueInfo, handle, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device,
               NULL));
    TRY(OPENCL(clGetCommandQueueInfo, handle, CL_QUEUE_PROPERTIES, sizeof properties, &properties,
               NULL));
    if (owner != c->handle || device != opencl_device_of(c))
        return invalid("the OpenCL queue belongs to another %s than the engine's",
                       owner != c->handle ? "context" : "device");
    *out = (queue){c, handle, properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
    return OPENCL(clRetainCommandQueue, handle);
}

status opencl_await(const queue *q, const cl_event *events, int count)
{
    TRY(check_gpus_usable());
    const cl_int code = opencl.clEnqueueBarrierWithWaitList(q->handle, count, events, NULL);
    const status result = opencl_status("clEnqueueBarrierWithWaitList", code);
    if (code == CL_INVALID_EVENT_WAIT_LIST || code == CL_INVALID_CONTEXT)
        return invalid("a dependency is no event of the engine's context: %s", error_message());
    return result;
}

status opencl_mark(const queue *q, cl_event *out)
{
    TRY(check_gpus_usable());
    TRY(OPENCL(clEnqueueMarkerWithWaitList, q->handle, 0, NULL, out));
    /* Another queue may wait for the event only once it is submitted. */
    opencl.clFlush(q->handle);
    return dnnl_success;
}
