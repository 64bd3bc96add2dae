/* The card and its one context. */
#include "mock.h"

#include <stdlib.h>
#include <string.h>

static const card cards[] = {
    {90, "Mock H100", 132, 227 << 10, 50, 80},
    {80, "Mock A100", 108, 163 << 10, 40, 80},
    {86, "Mock RTX 3090", 82, 99 << 10, 6, 24},
    {89, "Mock RTX 4090", 128, 99 << 10, 72, 24},
    {61, "Mock GTX 1080", 20, 48 << 10, 2, 8},
    {70, "Mock V100", 80, 96 << 10, 6, 16},
    {75, "Mock T4", 40, 64 << 10, 4, 16},
    {100, "Mock B200", 148, 227 << 10, 126, 180},
    {120, "Mock RTX 5090", 170, 99 << 10, 96, 32},
    {990, "Mock card that no NVRTC knows", 170, 99 << 10, 96, 32},
};
static const card *chosen;

struct CUctx_st {
    int device;
};
static struct CUctx_st primary;
static _Thread_local cuda_context_handle stack[8];
static _Thread_local int depth;

const card *mock_card(void)
{
    return chosen;
}

bool mock_has_context(void)
{
    return depth > 0;
}

cuda_result cuInit(unsigned flags)
{
    const char *name = getenv("ANYDNN_MOCK_CARD");
    int architecture = cards[0].architecture;
    NEED(flags == 0 && (!name || sscanf(name, "sm_%d", &architecture) == 1));
    for (size_t i = 0; i < sizeof cards / sizeof *cards; i++)
        if (cards[i].architecture == architecture)
            chosen = &cards[i];
    NEED(chosen);
    return CUDA_SUCCESS;
}

cuda_result cuDriverGetVersion(int *version)
{
    const char *given = getenv("ANYDNN_MOCK_VERSION");
    *version = given ? (int)strtol(given, NULL, 10) : 13000;
    return CUDA_SUCCESS;
}

cuda_result cuGetErrorName(cuda_result result, const char **name)
{
    *name = result == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "the mock's refusal";
    return CUDA_SUCCESS;
}

cuda_result cuDeviceGetCount(int *count)
{
    *count = 1;
    return CUDA_SUCCESS;
}

cuda_result cuDeviceGet(int *device, int ordinal)
{
    NEED(ordinal == 0);
    *device = 0;
    return CUDA_SUCCESS;
}

cuda_result cuDeviceGetName(char *name, int size, int device)
{
    MAY_FAIL();
    NEED(device == 0);
    snprintf(name, size, "%s", chosen->name);
    return CUDA_SUCCESS;
}

cuda_result cuDeviceGetUuid_v2(struct CUuuid_st *uuid, int device)
{
    memset(uuid, 'a' + device, 16);
    return CUDA_SUCCESS;
}

cuda_result cuDeviceGetAttribute(int *value, cuda_enum which, int device)
{
    MAY_FAIL();
    const int values[] = {
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 48 << 10,
        [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = chosen->multiprocessors,
        [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1980000, /* these three are an H100's */
        [CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 2619000,
        [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 5120,
        [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = chosen->cache_megabytes << 20,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = chosen->architecture / 10,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = chosen->architecture % 10,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = chosen->shared_memory,
    };
    NEED(device == 0 && which < sizeof values / sizeof *values);
    *value = values[which];
    return CUDA_SUCCESS;
}

cuda_result cuDeviceTotalMem_v2(size_t *bytes, int device)
{
    MAY_FAIL();
    NEED(device == 0);
    *bytes = (size_t)chosen->gigabytes << 30;
    return CUDA_SUCCESS;
}

cuda_result cuDevicePrimaryCtxRetain(cuda_context_handle *context, int device)
{
    MAY_FAIL();
    NEED(device == 0);
    *context = &primary;
    mock_context_references++;
    return CUDA_SUCCESS;
}

cuda_result cuDevicePrimaryCtxRelease_v2(int device)
{
    NEED(device == 0 && mock_context_references-- > 0);
    return CUDA_SUCCESS;
}

cuda_result cuCtxGetCurrent(cuda_context_handle *context)
{
    *context = depth ? stack[depth - 1] : NULL;
    return CUDA_SUCCESS;
}

atomic_long mock_resets;

cuda_result cuCtxGetId(cuda_context_handle context, unsigned long long *id)
{
    NEED(context == &primary);
    *id = 1 + mock_resets;
    return CUDA_SUCCESS;
}

cuda_result cuCtxGetDevice(int *device)
{
    MAY_FAIL();
    NEED_CONTEXT();
    *device = stack[depth - 1]->device;
    return CUDA_SUCCESS;
}

cuda_result cuCtxPushCurrent_v2(cuda_context_handle context)
{
    MAY_FAIL();
    NEED(context == &primary && depth < 8);
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

cuda_result cuCtxPopCurrent_v2(cuda_context_handle *context)
{
    NEED_CONTEXT();
    *context = stack[--depth];
    return CUDA_SUCCESS;
}
