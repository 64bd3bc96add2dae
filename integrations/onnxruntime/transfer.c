#include "transfer.h"

#include "callbacks.h"
#include "errors.h"
#include "region.h"

#include <stdlib.h>

typedef struct {
    transfer_callbacks callbacks;
    devices *devices;
} transfer;

static void release(OrtDataTransferImpl *self)
{
    devices_release(((transfer *)self)->devices);
    free(self);
}

static bool can_copy(const OrtDataTransferImpl *self, const OrtMemoryDevice *from,
                     const OrtMemoryDevice *to)
{
    devices *all = ((const transfer *)self)->devices;
    if (find_gpu(all, from))
        return is_host(to) || find_gpu(all, to);
    return is_host(from) && find_gpu(all, to);
}

static OrtStatus *copy_tensor(devices *all, const OrtValue *source, const OrtValue *destination)
{
    region from, to = {0};
    OrtStatus *status = region_of_tensor(&from, all, source);
    if (!status)
        status = region_of_tensor(&to, all, destination);
    if (!status)
        status = region_copy(&to, &from);
    region_release(&from);
    region_release(&to);
    return status;
}

static OrtStatus *copy_tensors(OrtDataTransferImpl *self, const OrtValue **sources,
                               OrtValue **destinations, OrtSyncStream **streams, size_t count)
{
    (void)streams;
    for (size_t i = 0; i < count; i++)
        TRY(copy_tensor(((transfer *)self)->devices, sources[i], destinations[i]));
    return NULL;
}

OrtStatus *transfer_create(OrtDataTransferImpl **out, devices *all)
{
    *out = NULL;
    if (all->gpu_count == 0)
        return NULL;
    transfer *t = malloc(sizeof *t);
    if (!t)
        return out_of_memory();
    *t = (transfer){{OLDEST_API, release, can_copy, copy_tensors}, devices_retain(all)};
    *out = (OrtDataTransferImpl *)t;
    return NULL;
}
