#include "region.h"

#include "bytes.h"
#include "errors.h"

#include "oneapi/dnnl/dnnl.h"

OrtStatus *region_of_tensor(region *out, devices *all, const OrtValue *tensor)
{
    *out = (region){0};
    const void *address;
    TRY(ort.GetTensorSizeInBytes(tensor, &out->size));
    TRY(ort.GetTensorData(tensor, &address));
    if (out->size == 0)
        return NULL;
    const OrtMemoryDevice *device = ort.Value_GetMemoryDevice(tensor);
    if (is_host(device))
        return checked(bytes_create(&out->memory, all->host, (void *)address, 0, out->size));

    gpu *g = out->gpu = find_gpu(all, device);
    if (!g)
        return fail(ORT_INVALID_ARGUMENT, "a tensor is on a device that anydnn does not list");
    /* An allocator can report a failure only by giving no address. */
    if (!address)
        return fail(ORT_FAIL, "gpu:%d has no room for a tensor of %zu bytes", g->index, out->size);
    TRY(gpu_open(g));
    void *handle = (void *)address;
    size_t offset = 0;
    if (!g->pool.has_addresses && !pool_locate(&g->pool, address, out->size, &handle, &offset))
        return fail(ORT_INVALID_ARGUMENT, "no allocation on gpu:%d has %zu bytes at %p", g->index,
                    out->size, address);
    return checked(bytes_create(&out->memory, g->engine, handle, offset, out->size));
}

OrtStatus *region_on_host(region *out, const devices *all, size_t size)
{
    *out = (region){NULL, size};
    return checked(bytes_allocate(&out->memory, all->host, size));
}

OrtStatus *region_copy(const region *to, const region *from)
{
    if (to->size != from->size)
        return fail(ORT_INVALID_ARGUMENT, "a tensor of %zu bytes cannot be copied to one of %zu",
                    from->size, to->size);
    if (to->size == 0)
        return NULL;
    return checked(bytes_copy(to->memory, from->memory, (to->gpu ? to : from)->gpu->stream));
}

void region_release(region *r)
{
    dnnl_memory_destroy(r->memory);
    r->memory = NULL;
}
