#include "devices.h"

#include "errors.h"

#include "anydnn/anydnn.h"
#include "oneapi/dnnl/dnnl.h"

#include <stdlib.h>
#include <string.h>

enum { NVIDIA_VENDOR_ID = 0x10de, AMD_VENDOR_ID = 0x1002 };

/* The pool keeps at most this part of a GPU's memory idle. */
enum { IDLE_SHARE = 16 };

/* Under their vendors' numbers, the pointers of CUDA and HIP are what other libraries give. */
static uint32_t vendor_of(const char *driver)
{
    return strcmp(driver, "cuda") == 0  ? NVIDIA_VENDOR_ID
           : strcmp(driver, "hip") == 0 ? AMD_VENDOR_ID
                                        : ANYDNN_VENDOR_ID;
}

static uint32_t vendor_of_engine(dnnl_engine_t engine)
{
    const char *driver = "";
    anydnn_engine_query(engine, anydnn_query_driver_str, (void *)&driver);
    return vendor_of(driver);
}

/* Opens the GPU only if several drivers give engines. */
static uint32_t vendor_of_gpu(int index)
{
    const char *name, *absence, *present = "";
    int count = 0;
    for (size_t i = 0; anydnn_driver_describe(i, &name, &absence) == dnnl_success; i++)
        if (!absence) {
            present = name;
            count++;
        }
    if (count == 1)
        return vendor_of(present);
    dnnl_engine_t engine;
    if (dnnl_engine_create(&engine, dnnl_gpu, index) != dnnl_success)
        return ANYDNN_VENDOR_ID;
    const uint32_t vendor = vendor_of_engine(engine);
    dnnl_engine_destroy(engine);
    return vendor;
}

/* ONNX Runtime's own scan misses some GPUs, so each of ours is a hardware device of its own. */
static OrtStatus *describe_gpu(gpu *g)
{
    const uint32_t vendor = vendor_of_gpu(g->index);
    TRY(ort.CreateHardwareDevice(OrtHardwareDeviceType_GPU, vendor, g->index, "anydnn", NULL,
                                 &g->hardware));
    return ort.CreateMemoryInfo_V2("anydnn", OrtMemoryInfoDeviceType_GPU, vendor, g->index,
                                   OrtDeviceMemoryType_DEFAULT, 0, OrtDeviceAllocator, &g->info);
}

static OrtStatus *describe_devices(devices *all)
{
    TRY(checked(dnnl_engine_create(&all->host, dnnl_cpu, 0)));
    TRY(ort.CreateMemoryInfo_V2("Cpu", OrtMemoryInfoDeviceType_CPU, 0, 0,
                                OrtDeviceMemoryType_DEFAULT, 0, OrtDeviceAllocator,
                                &all->host_info));
    for (size_t i = 0; i < all->gpu_count; i++)
        TRY(describe_gpu(&all->gpus[i]));
    return NULL;
}

OrtStatus *devices_create(devices **out)
{
    const size_t count = dnnl_engine_get_count(dnnl_gpu);
    devices *all = calloc(1, sizeof *all + count * sizeof *all->gpus);
    if (!all)
        return out_of_memory();
    atomic_init(&all->references, 1);
    all->gpu_count = count;
    for (size_t i = 0; i < count; i++)
        all->gpus[i] = (gpu){(int)i, .opening = PTHREAD_MUTEX_INITIALIZER,
                             .pool.lock = PTHREAD_MUTEX_INITIALIZER};
    OrtStatus *status = describe_devices(all);
    if (status)
        devices_release(all);
    else
        *out = all;
    return status;
}

devices *devices_retain(devices *all)
{
    all->references++;
    return all;
}

void devices_release(devices *all)
{
    if (--all->references > 0)
        return;
    for (gpu *g = all->gpus; g < all->gpus + all->gpu_count; g++) {
        pool_trim(&g->pool);
        dnnl_stream_destroy(g->stream);
        dnnl_engine_destroy(g->engine);
        ort.ReleaseMemoryInfo(g->info);
        ort.ReleaseHardwareDevice(g->hardware);
    }
    ort.ReleaseMemoryInfo(all->host_info);
    dnnl_engine_destroy(all->host);
    free(all);
}

bool is_host(const OrtMemoryDevice *device)
{
    return ort.MemoryDevice_GetDeviceType(device) == OrtMemoryInfoDeviceType_CPU;
}

gpu *find_gpu(devices *all, const OrtMemoryDevice *device)
{
    for (gpu *g = all->gpus; g < all->gpus + all->gpu_count; g++)
        if (ort.MemoryDevice_AreEqual(device, ort.MemoryInfo_GetMemoryDevice(g->info)))
            return g;
    return NULL;
}

static OrtStatus *open_once(gpu *g)
{
    if (g->stream)
        return NULL;
    if (!g->engine)
        TRY(checked(dnnl_engine_create(&g->engine, dnnl_gpu, g->index)));
    int64_t bytes;
    TRY(checked(anydnn_engine_query(g->engine, anydnn_query_memory_s64, &bytes)));
    pthread_mutex_lock(&g->pool.lock);
    g->pool.engine = g->engine;
    g->pool.has_addresses = vendor_of_engine(g->engine) != ANYDNN_VENDOR_ID;
    g->pool.idle_limit = bytes / IDLE_SHARE;
    pthread_mutex_unlock(&g->pool.lock);
    return checked(dnnl_stream_create(&g->stream, g->engine, dnnl_stream_in_order));
}

OrtStatus *gpu_open(gpu *g)
{
    pthread_mutex_lock(&g->opening);
    OrtStatus *status = open_once(g);
    pthread_mutex_unlock(&g->opening);
    return status;
}
