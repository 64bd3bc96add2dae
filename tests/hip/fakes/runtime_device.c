/* The devices: one for each chip in ANYDNN_MOCK_CHIPS, or else the CUDA card as a gfx1030, which
 * has waves of 32 and no matrix instructions. */
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CHIPS = 8 };

atomic_long fake_calls_until_fault, fake_objects, fake_refusals;
atomic_long fake_handles, fake_bindings;
bool fake_lacks_nvrtc;
_Thread_local hip_stream fake_last_stream;

static struct ihipCtx_t {
    char chip[64];
} devices[MAX_CHIPS];
static int device_count;
static bool claims_chips;
static cuda_context_handle card;
static _Thread_local int current;
static _Thread_local hip_result last_error;

bool fake_fails_now(void)
{
    return fake_calls_until_fault > 0 && --fake_calls_until_fault == 0;
}

hip_result fake_result(hip_result result)
{
    if (result != hipSuccess)
        last_error = result;
    return result;
}

hip_result counted(int change, hip_result result)
{
    fake_objects += result == hipSuccess ? change : 0;
    return fake_result(result);
}

int fake_device(void)
{
    return current;
}

int fake_enter(void)
{
    return cuCtxPushCurrent_v2(card) == CUDA_SUCCESS;
}

void fake_leave(const int *entered)
{
    cuda_context_handle popped;
    if (*entered)
        cuCtxPopCurrent_v2(&popped);
}

hip_result hipInit(unsigned flags)
{
    HIP_MAY_FAIL();
    HIP_NEEDS(flags == 0);
    if (card)
        return hipSuccess;
    const char *chips = getenv("ANYDNN_MOCK_CHIPS");
    claims_chips = chips;
    chips = chips ? chips : "gfx1030";
    for (int length; device_count < MAX_CHIPS &&
                     sscanf(chips, "%63[^,]%n", devices[device_count].chip, &length) == 1;) {
        chips += length + (chips[length] == ',');
        device_count++;
    }
    if (device_count == 0 || cuInit(0) != CUDA_SUCCESS)
        return fake_result(hipErrorNoDevice);
    return fake_result(cuDevicePrimaryCtxRetain(&card, 0));
}

hip_result hipRuntimeGetVersion(int *version)
{
    HIP_MAY_FAIL();
    *version = ROCM_MAJOR * 10000000 + 342134;
    return hipSuccess;
}

const char *hipGetErrorName(hip_result result)
{
    return result == hipErrorOutOfMemory ? "hipErrorOutOfMemory"
           : result == hipErrorNoDevice  ? "hipErrorNoDevice"
                                         : "the fake's refusal";
}

hip_result hipGetLastError(void)
{
    const hip_result result = last_error;
    last_error = hipSuccess;
    return result;
}

hip_result hipGetDeviceCount(int *count)
{
    HIP_MAY_FAIL();
    *count = device_count;
    return hipSuccess;
}

hip_result hipGetDevice(int *device)
{
    HIP_MAY_FAIL();
    *device = current;
    return hipSuccess;
}

#define ABOUT_DEVICE(device) \
    HIP_MAY_FAIL();          \
    HIP_NEEDS((device) >= 0 && (device) < device_count)

hip_result hipSetDevice(int device)
{
    ABOUT_DEVICE(device);
    current = device;
    return hipSuccess;
}

hip_result hipDeviceGetName(char *name, int size, int device)
{
    ABOUT_DEVICE(device);
    if (!claims_chips)
        return fake_result(cuDeviceGetName(name, size, 0));
    snprintf(name, size, "Mock %s", devices[device].chip);
    return hipSuccess;
}

static int of_card(cuda_enum which)
{
    int value = 0;
    cuDeviceGetAttribute(&value, which, 0);
    return value;
}

int local_memory_limit(void)
{
    return claims_chips ? 64 << 10 : of_card(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
}

hip_result hipDeviceGetAttribute(int *value, hip_enum which, int device)
{
    ABOUT_DEVICE(device);
    const int values[] = {
        [hipDeviceAttributeL2CacheSize] = of_card(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
        [hipDeviceAttributeMaxThreadsPerBlock] = 1024,
        [hipDeviceAttributeMultiprocessorCount] = of_card(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        [hipDeviceAttributePciBusId] = 3 + device,
        [hipDeviceAttributeMaxSharedMemoryPerBlock] = local_memory_limit(),
        [hipDeviceAttributeWarpSize] = strncmp(devices[device].chip, "gfx1", 4) == 0 ? 32 : 64,
    };
    HIP_NEEDS(which < sizeof values / sizeof *values);
    *value = values[which];
    return hipSuccess;
}

hip_result hipDeviceTotalMem(size_t *bytes, int device)
{
    ABOUT_DEVICE(device);
    return fake_result(cuDeviceTotalMem_v2(bytes, 0));
}

hip_result hipDevicePrimaryCtxRetain(hip_context_handle *context, int device)
{
    ABOUT_DEVICE(device);
    *context = &devices[device];
    return hipSuccess;
}

#if ROCM_MAJOR == 5
hip_result hipGetDeviceProperties(hip_properties_5 *properties, int device)
#else
hip_result hipGetDevicePropertiesR0600(hip_properties_6 *properties, int device)
#endif
{
    ABOUT_DEVICE(device);
    memset(properties, '?', sizeof *properties);
    snprintf(properties->target, sizeof properties->target, "%s:xnack-", devices[device].chip);
    return hipSuccess;
}
