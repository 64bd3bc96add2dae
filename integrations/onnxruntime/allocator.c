#include "allocator.h"

#include "callbacks.h"
#include "errors.h"

#include <stdlib.h>

typedef struct {
    allocator_callbacks callbacks;
    devices *devices;
    gpu *gpu;
} allocator;

static void *allocate(OrtAllocator *self, size_t size)
{
    gpu *g = ((allocator *)self)->gpu;
    OrtStatus *failure = gpu_open(g);
    if (!failure)
        return pool_allocate(&g->pool, size);
    ort.ReleaseStatus(failure);
    return NULL;
}

static void deallocate(OrtAllocator *self, void *address)
{
    pool_free(&((allocator *)self)->gpu->pool, address);
}

static const OrtMemoryInfo *get_info(const OrtAllocator *self)
{
    return ((const allocator *)self)->gpu->info;
}

OrtStatus *allocator_create(OrtAllocator **out, devices *all, const OrtMemoryInfo *info)
{
    *out = NULL;
    gpu *g = info ? find_gpu(all, ort.MemoryInfo_GetMemoryDevice(info)) : NULL;
    if (!g)
        return NULL;
    allocator *a = malloc(sizeof *a);
    if (!a)
        return out_of_memory();
    *a =
        (allocator){{OLDEST_API, allocate, deallocate, get_info, allocate}, devices_retain(all), g};
    *out = (OrtAllocator *)a;
    return NULL;
}

void allocator_destroy(OrtAllocator *self)
{
    allocator *a = (allocator *)self;
    if (!a)
        return;
    pool_trim(&a->gpu->pool);
    devices_release(a->devices);
    free(a);
}
