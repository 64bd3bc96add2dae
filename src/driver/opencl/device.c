/* Loading libOpenCL, and finding and opening the devices of every platform. */
#include "driver/fork.h"
#include "driver/opencl/internal.h"
#include "driver/symbols.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_PLATFORMS = 32 };

opencl_library opencl;

static const char *code_name(cl_int code)
{
    switch (code) {
#define X(name) \
    case name:  \
        return #name;
        /* clang-format off */
        X(CL_DEVICE_NOT_AVAILABLE) X(CL_COMPILER_NOT_AVAILABLE) X(CL_MEM_OBJECT_ALLOCATION_FAILURE)
        X(CL_OUT_OF_RESOURCES) X(CL_OUT_OF_HOST_MEMORY) X(CL_BUILD_PROGRAM_FAILURE)
        X(CL_INVALID_VALUE) X(CL_INVALID_DEVICE) X(CL_INVALID_CONTEXT) X(CL_INVALID_COMMAND_QUEUE)
        X(CL_INVALID_MEM_OBJECT) X(CL_INVALID_BINARY) X(CL_INVALID_BUILD_OPTIONS)
        X(CL_INVALID_ARG_VALUE) X(CL_INVALID_ARG_SIZE) X(CL_INVALID_WORK_GROUP_SIZE)
        X(CL_INVALID_WORK_ITEM_SIZE) X(CL_INVALID_GLOBAL_WORK_SIZE) X(CL_INVALID_EVENT_WAIT_LIST)
        X(CL_INVALID_BUFFER_SIZE)
/* clang-format on */
#undef X
                                    default : return "an error";
    }
}

status opencl_status(const char *function, cl_int code)
{
    if (code == CL_SUCCESS)
        return dnnl_success;
    const bool lacks_memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                              code == CL_OUT_OF_HOST_MEMORY || code == CL_INVALID_BUFFER_SIZE;
    return fail(lacks_memory ? dnnl_out_of_memory : dnnl_runtime_error, "%s gave %s (%d)", function,
                code_name(code), code);
}

status opencl_blame_caller(status result, const char *mistake)
{
    return result == dnnl_runtime_error ? invalid("%s: %s", mistake, error_message()) : result;
}

static _Thread_local bool queries_are_spoilt;
static __typeof__(clGetDeviceInfo) *query_device;

void opencl_begin_queries(void)
{
    queries_are_spoilt = false;
}

void opencl_spoil_queries(void)
{
    queries_are_spoilt = true;
}

status opencl_check_queries(void)
{
    return queries_are_spoilt
               ? fail(dnnl_out_of_memory, "memory ran out while the OpenCL device was queried")
               : dnnl_success;
}

static cl_int query_and_watch(cl_device_id device, cl_device_info what, size_t room, void *out,
                              size_t *size)
{
    const cl_int code = query_device(device, what, room, out, size);
    queries_are_spoilt |= code == CL_OUT_OF_HOST_MEMORY || code == CL_OUT_OF_RESOURCES;
    return code;
}

static status load_once(void)
{
#define X(name) #name,
    static const char *const symbols[] = {OPENCL_FUNCTIONS(X) NULL};
#undef X
    void *library;
    TRY(load_symbols("libOpenCL.so.1", symbols, &opencl, &library));
    query_device = opencl.clGetDeviceInfo;
    opencl.clGetDeviceInfo = query_and_watch;
    return dnnl_success;
}

status opencl_load(void)
{
    static attempt loading = NOT_ATTEMPTED;
    return attempt_until_success(&loading, load_once);
}

static bool is_usable(cl_device_id device)
{
    char version[256] = "";
    int major = 0, minor = 0;
    opencl.clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    sscanf(version, "OpenCL %d.%d", &major, &minor);
    return opencl_number(device, CL_DEVICE_TYPE) & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU) &&
           10 * major + minor >= 12 && opencl_number(device, CL_DEVICE_AVAILABLE) &&
           opencl_number(device, CL_DEVICE_COMPILER_AVAILABLE);
}

static void identify_card(cl_device_id device, found_device *found)
{
    enum { AMD = 0x1002 };
    struct {
        cl_uint type;
        cl_uchar unused[17], bus, slot, function;
    } amd;
    cl_device_pci_bus_info_khr standard;
    opencl.clGetDeviceInfo(device, CL_DEVICE_UUID_KHR, sizeof found->uuid, found->uuid, NULL);
    if (found->is_cpu || opencl_number(device, CL_DEVICE_VENDOR_ID) != AMD)
        return;
    if (!opencl.clGetDeviceInfo(device, CL_DEVICE_TOPOLOGY_AMD, sizeof amd, &amd, NULL))
        identify_amd_card(found, amd.bus, amd.slot);
    else if (!opencl.clGetDeviceInfo(device, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof standard, &standard,
                                     NULL))
        identify_amd_card(found, (int)standard.pci_bus, (int)standard.pci_device);
}

static void find_on_platform(cl_platform_id platform, found_devices *out)
{
    cl_device_id devices[MAX_DEVICES];
    cl_uint count = 0;
    if (opencl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count))
        return;
    for (cl_uint i = 0; i < count && i < MAX_DEVICES && out->count < MAX_DEVICES; i++) {
        if (!is_usable(devices[i]))
            continue;
        found_device *found = &out->devices[out->count++];
        *found = (found_device){devices[i], opencl_is_cpu(devices[i])};
        identify_card(devices[i], found);
    }
}

status opencl_find(found_devices *out)
{
    TRY(opencl_load());
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (opencl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS || count == 0)
        return fail(dnnl_runtime_error, "no OpenCL platform is installed");
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++)
        find_on_platform(platforms[i], out);
    return dnnl_success;
}

static void destroy_context(void *self)
{
    opencl_context *c = self;
    if (!gpus_are_abandoned()) {
        if (c->base.handle)
            opencl.clReleaseContext(c->base.handle);
        if (c->device)
            opencl.clReleaseDevice(c->device);
    }
    free(c);
}

static void find_usm(opencl_context *c)
{
    if (!opencl_has_extension(&c->base.device, "cl_intel_unified_shared_memory"))
        return;
    cl_platform_id platform = opencl_platform(c->device);
#define FIND(name) (c->name = opencl.clGetExtensionFunctionAddressForPlatform(platform, #name))
    if (!FIND(clMemBlockingFreeINTEL) || !FIND(clEnqueueMemcpyINTEL) ||
        !FIND(clGetMemAllocInfoINTEL) || !FIND(clSetKernelArgMemPointerINTEL))
        return;
    FIND(clDeviceMemAllocINTEL);
}

bool opencl_has_usm(const context *c)
{
    return ((const opencl_context *)c)->clDeviceMemAllocINTEL;
}

static status fill_context(opencl_context *c, cl_device_id device, cl_context handle,
                           const device_info *facts)
{
    TRY(OPENCL(clRetainContext, handle));
    c->base.handle = handle;
    TRY(OPENCL(clRetainDevice, device));
    c->base.member = c->device = device;
    opencl_begin_queries();
    c->base.found_as = opencl_root(device);
    if (facts)
        c->base.device = *facts;
    else
        opencl_read_facts(device, &c->base.device);
    find_usm(c);
    return opencl_check_queries();
}

status opencl_new_context(cl_device_id device, cl_context handle, const device_info *facts,
                          context **out)
{
    opencl_context *c = calloc(1, sizeof *c);
    if (!c)
        return out_of_memory();
    shared_init(&c->base.counted, destroy_context);
    c->base.driver = &opencl_driver;
    const status result = fill_context(c, device, handle, facts);
    if (result == dnnl_success)
        *out = &c->base;
    else
        release(c);
    return result;
}

status opencl_open(void *device, context **out)
{
    cl_device_id id = device;
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)opencl_platform(id), 0};
    cl_int code;
    cl_context handle = opencl.clCreateContext(properties, 1, &id, NULL, NULL, &code);
    TRY(opencl_status("clCreateContext", code));
    const status result = opencl_new_context(id, handle, NULL, out);
    opencl.clReleaseContext(handle);
    return result;
}

cl_device_id opencl_device_of(const context *c)
{
    return ((const opencl_context *)c)->device;
}
