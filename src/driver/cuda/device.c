/* Loading libcuda, and finding and opening its devices. */
#include "driver/cuda/internal.h"
#include "driver/cuda/interop.h"
#include "driver/fork.h"
#include "driver/nvidia.h"
#include "driver/symbols.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PARAMETER_BYTES = 4096 };

cuda_library cuda;

/* A device's handle is its number. */
static void *handle_of(int device)
{
    return (void *)(intptr_t)device; // NOLINT(performance-no-int-to-ptr)
}

static int device_of(const void *handle)
{
    return (int)(intptr_t)handle;
}

status cuda_failure(const char *function, cuda_result result)
{
    const char *name = NULL;
    cuda.cuGetErrorName(result, &name);
    return fail(result == CUDA_ERROR_OUT_OF_MEMORY ? dnnl_out_of_memory : dnnl_runtime_error,
                "%s gave %s (%u)", function, name ? name : "an unknown error", result);
}

static status load_once(void)
{
    static const char *const symbols[] = {CUDA_FUNCTIONS(CUDA_SYMBOL) NULL};
    void *library;
    TRY(load_symbols("libcuda.so.1", symbols, &cuda, &library));
    cuda.cuFuncGetParamInfo = dlsym(library, "cuFuncGetParamInfo");
    TRY(CUDA(cuInit, 0));
    TRY(CUDA(cuDriverGetVersion, &cuda.version));
    return nvrtc_find();
}

status cuda_load(void)
{
    static attempt loading = NOT_ATTEMPTED;
    return attempt_until_success(&loading, load_once);
}

cuda_scope cuda_enter(cuda_context_handle handle, bool relaxes_capture)
{
    cuda_scope scope = {.capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    cuda_context_handle current = NULL;
    cuda.cuCtxGetCurrent(&current);
    scope.entering = current == handle ? CUDA_SUCCESS : cuda.cuCtxPushCurrent(handle);
    scope.pushed = current != handle && scope.entering == CUDA_SUCCESS;
    scope.relaxed = relaxes_capture &&
                    cuda.cuThreadExchangeStreamCaptureMode(&scope.capture_mode) == CUDA_SUCCESS;
    return scope;
}

void cuda_leave(cuda_scope *scope)
{
    cuda_context_handle popped;
    if (scope->relaxed)
        cuda.cuThreadExchangeStreamCaptureMode(&scope->capture_mode);
    if (scope->pushed)
        cuda.cuCtxPopCurrent(&popped);
}

/* Attribute queries of one device. The first failure is kept. */
typedef struct {
    int device;
    status result;
} questions;

static int attribute(questions *asked, cuda_enum which)
{
    int value = 0;
    if (asked->result == dnnl_success)
        asked->result = CUDA(cuDeviceGetAttribute, &value, which, asked->device);
    return value;
}

status cuda_find(found_devices *out)
{
    int count;
    TRY(cuda_load());
    TRY(CUDA(cuDeviceGetCount, &count));
    for (int i = 0; i < count && i < MAX_DEVICES; i++) {
        int device;
        TRY(CUDA(cuDeviceGet, &device, i));
        questions asked = {device};
        const int architecture =
            10 * attribute(&asked, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
            attribute(&asked, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
        TRY(asked.result);
        if (nvrtc_identity(architecture, &(const char *){NULL}) != dnnl_success)
            continue;
        found_device *found = &out->devices[out->count++];
        *found = (found_device){handle_of(device)};
        TRY(CUDA(cuDeviceGetUuid, (struct CUuuid_st *)found->uuid, device));
    }
    return count > 0 && out->count == 0 ? dnnl_unimplemented : dnnl_success;
}

static status read_facts(int device, device_info *d)
{
    size_t memory;
    questions asked = {device};
    TRY(CUDA(cuDeviceGetName, d->name, sizeof d->name, device));
    TRY(CUDA(cuDeviceTotalMem, &memory, device));
    strcpy(d->vendor, "NVIDIA Corporation");
    snprintf(d->driver_version, sizeof d->driver_version, "CUDA %d.%d", cuda.version / 1000,
             cuda.version % 1000 / 10);
    describe_nvidia(d, attribute(&asked, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                    attribute(&asked, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    d->language = LANGUAGE_CUDA;
    d->compute_units = attribute(&asked, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    d->memory = d->largest_allocation = (int64_t)memory;
    d->last_level_cache = attribute(&asked, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    /* The bus, whose width is in bits, moves data twice in each of its cycles. */
    d->memory_bytes_per_cycle = attribute(&asked, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) /
                                4.0 * attribute(&asked, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) /
                                attribute(&asked, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
    d->max_group_size = attribute(&asked, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    d->max_argument_bytes = MAX_PARAMETER_BYTES;
    d->local_memory = attribute(&asked, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    d->dynamic_local_memory =
        attribute(&asked, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    d->has_tensor_maps = d->ptx_architecture == HOPPER;
    d->sub_group_sizes = attribute(&asked, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
    d->reaches_system_memory = attribute(&asked, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);
    d->has_f64 = true;
    d->accumulates_in_f16 = d->ptx_architecture >= 53;
    TRY(asked.result);
    const char *compiler;
    TRY(nvrtc_identity(d->ptx_architecture, &compiler));
    snprintf(d->compiler, sizeof d->compiler, "%s", compiler);
    return dnnl_success;
}

typedef struct {
    context base;
    unsigned long long id; /* a reset keeps the handle, and changes this */
} cuda_context;

static status new_context(int device, void *handle, void (*destroy)(void *), context **out)
{
    cuda_context *own = calloc(1, sizeof *own);
    if (!own)
        return out_of_memory();
    context *c = &own->base;
    shared_init(&c->counted, destroy);
    c->driver = &cuda_driver;
    c->handle = handle;
    c->found_as = handle_of(device);
    status result = CUDA(cuCtxGetId, handle, &own->id);
    if (result == dnnl_success)
        result = read_facts(device, &c->device);
    if (result == dnnl_success)
        *out = c;
    else
        free(own);
    return result;
}

bool cuda_was_reset(const context *c)
{
    unsigned long long id;
    return cuda.cuCtxGetId(c->handle, &id) != CUDA_SUCCESS || id != ((const cuda_context *)c)->id;
}

status cuda_check_not_reset(const context *c)
{
    if (cuda_was_reset(c))
        return fail(dnnl_runtime_error, "the device was reset after the engine was made");
    return dnnl_success;
}

static void destroy_primary(void *self)
{
    cuda.cuDevicePrimaryCtxRelease(device_of(((context *)self)->found_as));
    free(self);
}

status cuda_open(void *device, context **out)
{
    const int ordinal = device_of(device);
    cuda_context_handle primary;
    TRY(CUDA(cuDevicePrimaryCtxRetain, &primary, ordinal));
    const status result = new_context(ordinal, primary, destroy_primary, out);
    if (result != dnnl_success)
        cuda.cuDevicePrimaryCtxRelease(ordinal);
    return result;
}

status cuda_adopt_context(void *handle, context **out)
{
    TRY(cuda_load());
    int device;
    cuda_context_handle popped;
    TRY(CUDA(cuCtxPushCurrent, handle));
    const status result = CUDA(cuCtxGetDevice, &device);
    cuda.cuCtxPopCurrent(&popped);
    TRY(result);
    return new_context(device, handle, free, out);
}

status cuda_check_stream(context *c, void *stream)
{
    TRY(check_gpus_usable());
    IN_CONTEXT_BESIDE_CAPTURES(c);
    cuda_context_handle owner;
    /* The query may fail during a capture. A launch would then report the wrong context. */
    if (cuda_driver.is_capturing(&(queue){c, stream}))
        return dnnl_success;
    TRY(CUDA(cuStreamGetCtx, stream, &owner));
    if (owner != c->handle)
        return invalid("the CUDA stream belongs to another context than the engine's");
    return dnnl_success;
}
