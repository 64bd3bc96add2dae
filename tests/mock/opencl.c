#include "opencl.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ITEMS = 256 };
#define MEMORY ((size_t)1 << 30)

opencl_mock mock_opencl = {
    .fault = CL_OUT_OF_HOST_MEMORY, .compute_units = 8, .free_bytes = MEMORY};

/* Every handle is one of these. A buffer has its bytes, and a program or a kernel its text. */
typedef struct {
    atomic_int references;
    cl_context context;
    bool is_buffer;
    size_t size;
    char bytes[];
} object;

static object platform, device;

static bool fails_now(void)
{
    return mock_opencl.calls_until_fault > 0 && --mock_opencl.calls_until_fault == 0;
}

#define NEED(condition, code) \
    do {                      \
        if (!(condition))     \
            return code;      \
    } while (0)
#define MAY_FAIL() NEED(!fails_now(), mock_opencl.fault)

static void *create(cl_context context, const void *bytes, size_t size, cl_int *code)
{
    object *o = fails_now() ? NULL : calloc(1, sizeof *o + size + 1);
    *code = o ? CL_SUCCESS : mock_opencl.fault;
    if (!o)
        return NULL;
    *o = (object){1, context, false, size};
    if (bytes)
        memcpy(o->bytes, bytes, size);
    mock_opencl.references++;
    return o;
}

static cl_int retain(void *handle)
{
    MAY_FAIL();
    ((object *)handle)->references++;
    mock_opencl.references++;
    return CL_SUCCESS;
}

static cl_int release(void *handle)
{
    object *o = handle;
    mock_opencl.references--;
    if (--o->references > 0)
        return CL_SUCCESS;
    if (o->is_buffer)
        mock_opencl.free_bytes += o->size;
    free(o);
    return CL_SUCCESS;
}

static cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out)
{
    NEED(!out || room >= size, CL_INVALID_VALUE);
    if (out)
        memcpy(out, value, size);
    if (size_out)
        *size_out = size;
    return CL_SUCCESS;
}

#define QUERY size_t room, void *out, size_t *size_out
#define VALUE(what, type, ...) \
    case what:                 \
        return answer((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), room, out, size_out)
#define EVENTS cl_uint event_count, const cl_event *events, cl_event *event
#define ALIAS(name, type, function) \
    cl_int name(type handle)        \
    {                               \
        return function(handle);    \
    }

ALIAS(clRetainContext, cl_context, retain)
ALIAS(clRetainCommandQueue, cl_command_queue, retain)
ALIAS(clRetainMemObject, cl_mem, retain)
ALIAS(clReleaseContext, cl_context, release)
ALIAS(clReleaseCommandQueue, cl_command_queue, release)
ALIAS(clReleaseMemObject, cl_mem, release)
ALIAS(clReleaseProgram, cl_program, release)
ALIAS(clReleaseKernel, cl_kernel, release)

cl_int clRetainDevice(cl_device_id id)
{
    MAY_FAIL();
    return CL_SUCCESS;
}

cl_int clReleaseDevice(cl_device_id id)
{
    return CL_SUCCESS;
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *out, cl_uint *count)
{
    *out = (cl_platform_id)&platform;
    *count = 1;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id id, cl_platform_info what, QUERY)
{
    return CL_INVALID_VALUE;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id id, const char *name)
{
    return NULL;
}

cl_int clGetDeviceIDs(cl_platform_id id, cl_device_type type, cl_uint room, cl_device_id *out,
                      cl_uint *count)
{
    *out = (cl_device_id)&device;
    *count = 1;
    return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info what, QUERY)
{
    MAY_FAIL();
    switch (what) {
        VALUE(CL_DEVICE_NAME, char, "Mock GPU");
        VALUE(CL_DEVICE_VERSION, char, "OpenCL 1.2 mock");
        VALUE(CL_DEVICE_EXTENSIONS, char, "cl_khr_fp64");
        VALUE(CL_DEVICE_PLATFORM, cl_platform_id, (cl_platform_id)&platform);
        VALUE(CL_DEVICE_TYPE, cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_AVAILABLE:
        VALUE(CL_DEVICE_COMPILER_AVAILABLE, cl_bool, CL_TRUE);
        VALUE(CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint, mock_opencl.compute_units);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
        VALUE(CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong, MEMORY);
        VALUE(CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong, 32 << 10);
        VALUE(CL_DEVICE_MAX_WORK_GROUP_SIZE, size_t, MOST_ITEMS);
        VALUE(CL_DEVICE_MAX_PARAMETER_SIZE, size_t, 1024);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *ids,
                           void (*notify)(const char *, const void *, size_t, void *), void *data,
                           cl_int *code)
{
    return create(NULL, NULL, 0, code);
}

cl_int clGetContextInfo(cl_context context, cl_context_info what, QUERY)
{
    MAY_FAIL();
    switch (what) {
        VALUE(CL_CONTEXT_DEVICES, cl_device_id, (cl_device_id)&device);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id id,
                                      cl_command_queue_properties properties, cl_int *code)
{
    return create(context, NULL, 0, code);
}

cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info what, QUERY)
{
    MAY_FAIL();
    switch (what) {
        VALUE(CL_QUEUE_CONTEXT, cl_context, ((object *)queue)->context);
        VALUE(CL_QUEUE_DEVICE, cl_device_id, (cl_device_id)&device);
        VALUE(CL_QUEUE_PROPERTIES, cl_command_queue_properties, 0);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clFlush(cl_command_queue queue)
{
    return CL_SUCCESS;
}

cl_int clFinish(cl_command_queue queue)
{
    MAY_FAIL();
    return mock_opencl.device_error;
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, EVENTS)
{
    return CL_INVALID_OPERATION;
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, EVENTS)
{
    return CL_INVALID_OPERATION;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *bytes,
                      cl_int *code)
{
    /* Some drivers have this code for it, and not the one for memory objects. */
    *code = CL_OUT_OF_RESOURCES;
    object *o = size <= mock_opencl.free_bytes ? create(context, NULL, size, code) : NULL;
    if (o) {
        o->is_buffer = true;
        mock_opencl.free_bytes -= size;
    }
    return (cl_mem)o;
}

cl_int clGetMemObjectInfo(cl_mem buffer, cl_mem_info what, QUERY)
{
    MAY_FAIL();
    switch (what) {
        VALUE(CL_MEM_CONTEXT, cl_context, ((object *)buffer)->context);
        VALUE(CL_MEM_SIZE, size_t, ((object *)buffer)->size);
        VALUE(CL_MEM_HOST_PTR, void *, NULL);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                            size_t size, const void *from, EVENTS)
{
    MAY_FAIL();
    NEED(offset + size <= ((object *)buffer)->size, CL_INVALID_VALUE);
    memcpy(((object *)buffer)->bytes + offset, from, size);
    return mock_opencl.device_error;
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t size, void *to, EVENTS)
{
    MAY_FAIL();
    NEED(offset + size <= ((object *)buffer)->size, CL_INVALID_VALUE);
    memcpy(to, ((object *)buffer)->bytes + offset, size);
    return mock_opencl.device_error;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                     const size_t *sizes, cl_int *code)
{
    return create(context, texts[0], strlen(texts[0]), code);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *ids,
                                     const size_t *sizes, const unsigned char **binaries,
                                     cl_int *codes, cl_int *code)
{
    return create(context, binaries[0], sizes[0], code);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *ids,
                      const char *options, void (*notify)(cl_program, void *), void *data)
{
    MAY_FAIL();
    return CL_SUCCESS;
}

cl_int clGetProgramInfo(cl_program program, cl_program_info what, QUERY)
{
    MAY_FAIL();
    const object *o = (object *)program;
    switch (what) {
        VALUE(CL_PROGRAM_BINARY_SIZES, size_t, o->size);
    case CL_PROGRAM_BINARIES:
        return answer(o->bytes, o->size, o->size, *(void **)out, NULL);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id id, cl_program_build_info what, QUERY)
{
    return answer("", 1, room, out, size_out);
}

/* A kernel keeps the list of parameters that follows the last mention of its name. */
cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *code)
{
    const char *list = NULL;
    for (const char *at = ((object *)program)->bytes; (at = strstr(at, name)); at++)
        if (at[strlen(name)] == '(')
            list = at + strlen(name);
    *code = CL_INVALID_KERNEL_NAME;
    return list ? create(NULL, list, strcspn(list, ")"), code) : NULL;
}

static cl_uint count_parameters(cl_kernel kernel)
{
    cl_uint count = 1;
    for (const char *at = ((object *)kernel)->bytes; *at; at++)
        count += *at == ',';
    return count;
}

cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info what, QUERY)
{
    MAY_FAIL();
    switch (what) {
        VALUE(CL_KERNEL_NUM_ARGS, cl_uint, count_parameters(kernel));
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info what,
                                QUERY)
{
    MAY_FAIL();
    switch (what) {
        VALUE(CL_KERNEL_WORK_GROUP_SIZE, size_t, MOST_ITEMS);
        VALUE(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, size_t, 0, 0, 0);
        VALUE(CL_KERNEL_LOCAL_MEM_SIZE, cl_ulong, 0);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    MAY_FAIL();
    return index < count_parameters(kernel) ? CL_SUCCESS : CL_INVALID_ARG_INDEX;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const size_t *offsets, const size_t *items, const size_t *group,
                              EVENTS)
{
    MAY_FAIL();
    NEED(group[0] * group[1] * group[2] <= MOST_ITEMS, CL_INVALID_WORK_GROUP_SIZE);
    return items[0] * items[1] * items[2] > 0 ? CL_SUCCESS : CL_INVALID_GLOBAL_WORK_SIZE;
}
