/* What the files of the OpenCL driver share. */
#pragma once

#include "driver/opencl/interop.h"

#include <CL/cl_ext.h>

/* All are in OpenCL 1.2. */
/* clang-format off */
#define OPENCL_FUNCTIONS(X)                                                                        \
    X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetExtensionFunctionAddressForPlatform)           \
    X(clGetDeviceIDs) X(clGetDeviceInfo) X(clRetainDevice) X(clReleaseDevice)                      \
    X(clCreateContext) X(clGetContextInfo) X(clRetainContext) X(clReleaseContext)                  \
    X(clCreateCommandQueue) X(clGetCommandQueueInfo) X(clRetainCommandQueue)                       \
    X(clReleaseCommandQueue) X(clFlush) X(clFinish)                                                \
    X(clEnqueueBarrierWithWaitList) X(clEnqueueMarkerWithWaitList)                                 \
    X(clCreateBuffer) X(clGetMemObjectInfo) X(clRetainMemObject) X(clReleaseMemObject)             \
    X(clEnqueueWriteBuffer) X(clEnqueueReadBuffer)                                                 \
    X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram)                    \
    X(clGetProgramInfo) X(clGetProgramBuildInfo) X(clReleaseProgram)                               \
    X(clCreateKernel) X(clGetKernelInfo) X(clGetKernelWorkGroupInfo) X(clSetKernelArg)             \
    X(clEnqueueNDRangeKernel) X(clReleaseKernel)
/* clang-format on */

typedef struct {
#define X(name) __typeof__(name) *(name);
    OPENCL_FUNCTIONS(X)
#undef X
} opencl_library;

/* Filled by opencl_load(). */
extern opencl_library opencl;
status opencl_load(void);

typedef struct {
    context base; /* its handle is the cl_context */
    cl_device_id device;
    /* Intel's unified shared memory. The first is null where it is lacking. */
    clDeviceMemAllocINTEL_fn clDeviceMemAllocINTEL;
    clMemBlockingFreeINTEL_fn clMemBlockingFreeINTEL;
    clEnqueueMemcpyINTEL_fn clEnqueueMemcpyINTEL;
    clGetMemAllocInfoINTEL_fn clGetMemAllocInfoINTEL;
    clSetKernelArgMemPointerINTEL_fn clSetKernelArgMemPointerINTEL;
} opencl_context;

/* `facts` may be null. */
status opencl_new_context(cl_device_id device, cl_context handle, const device_info *facts,
                          context **out);

status opencl_status(const char *function, cl_int code);
/* Calls a function that returns a code, and gives a status. */
#define OPENCL(function, ...) opencl_status(#function, opencl.function(__VA_ARGS__))

/* The same for a function of unified shared memory. */
#define OPENCL_USM(c, function, ...) \
    opencl_status(#function, ((const opencl_context *)(c))->function(__VA_ARGS__))

/* For a call that fails if a caller's handle or argument is wrong: gives dnnl_invalid_arguments,
 * and puts `mistake` before the message, unless memory ran out. */
status opencl_blame_caller(status result, const char *mistake);

/* Makes the next command wait for all before it. */
status opencl_keep_order(const queue *q);

status opencl_find(found_devices *out);
status opencl_open(void *device, context **out);

/* A fact that the device does not have reads as 0. So does one for which memory ran out, and
 * opencl_check_queries() then fails. */
void opencl_begin_queries(void);
void opencl_spoil_queries(void);
status opencl_check_queries(void);
uint64_t opencl_number(cl_device_id device, cl_device_info what);
cl_platform_id opencl_platform(cl_device_id device);
/* Null unless the device is a sub-device. */
cl_device_id opencl_parent(cl_device_id device);
cl_device_id opencl_root(cl_device_id device);
bool opencl_is_cpu(cl_device_id device);
bool opencl_has_extension(const device_info *device, const char *name);
void opencl_read_facts(cl_device_id device, device_info *out);

status opencl_compile(context *c, const char *source, const char *options, binary *out);
status opencl_load_kernel(context *c, binary code, const char *entry, kernel **out);
status opencl_launch(const queue *q, const kernel *k, const launch_shape *shape,
                     const kernel_argument *arguments, int count);
