/* Finding, opening and adopting HIP's devices. */
#include "driver/amd.h"
#include "driver/fork.h"
#include "driver/hip/internal.h"
#include "driver/hip/interop.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PARAMETER_BYTES = 4096 };

static void *handle_of(int device)
{
    return (void *)(intptr_t)device; // NOLINT(performance-no-int-to-ptr)
}

/* Attribute queries of one device. The first failure is kept. */
typedef struct {
    int device;
    status result;
} questions;

static int attribute(questions *asked, hip_enum which)
{
    int value = 0;
    if (asked->result == dnnl_success)
        asked->result = HIP(hipDeviceGetAttribute, &value, which, asked->device);
    return value;
}

static status count_devices(int *count)
{
    TRY(hip_load());
    return HIP(hipGetDeviceCount, count);
}

status hip_find(found_devices *out)
{
    int count;
    TRY(count_devices(&count));
    for (int device = 0; device < count && device < MAX_DEVICES; device++) {
        questions asked = {device};
        found_device found = {handle_of(device)};
        identify_amd_card(&found, attribute(&asked, hipDeviceAttributePciBusId),
                          attribute(&asked, hipDeviceAttributePciDeviceId));
        TRY(asked.result);
        out->devices[out->count++] = found;
    }
    return dnnl_success;
}

static status describe_chip(int device, device_info *d)
{
    hip_properties_5 old = {0};
    hip_properties_6 new = {0};
    TRY(hip_status("hipGetDeviceProperties", hip.properties_6 ? hip.properties_6(&new, device)
                                                              : hip.properties_5(&old, device)));
    describe_amd(d, hip.properties_6 ? new.target : old.target);
    return dnnl_success;
}

static status read_facts(int device, device_info *d)
{
    size_t memory;
    questions asked = {device};
    TRY(describe_chip(device, d));
    TRY(HIP(hipDeviceGetName, d->name, sizeof d->name, device));
    TRY(HIP(hipDeviceTotalMem, &memory, device));
    if (!d->name[0]) /* the card is newer than the system's list of products */
        snprintf(d->name, sizeof d->name, "AMD %s", d->architecture);
    strcpy(d->vendor, "Advanced Micro Devices, Inc.");
    snprintf(d->driver_version, sizeof d->driver_version, "HIP %d.%d.%d", hip.major, hip.minor,
             hip.patch);
    snprintf(d->compiler, sizeof d->compiler, "%s", hiprtc_identity());
    d->language = LANGUAGE_HIP;
    d->compute_units = attribute(&asked, hipDeviceAttributeMultiprocessorCount);
    d->memory = d->largest_allocation = (int64_t)memory;
    d->last_level_cache = attribute(&asked, hipDeviceAttributeL2CacheSize);
    d->max_group_size = attribute(&asked, hipDeviceAttributeMaxThreadsPerBlock);
    d->max_argument_bytes = MAX_PARAMETER_BYTES;
    d->local_memory = attribute(&asked, hipDeviceAttributeMaxSharedMemoryPerBlock);
    d->sub_group_sizes = attribute(&asked, hipDeviceAttributeWarpSize);
    d->reaches_system_memory = attribute(&asked, hipDeviceAttributePageableMemoryAccess);
    d->has_f64 = true;
    return asked.result;
}

/* HIP has one context for each device, which lasts as long as the process. */
status hip_open(void *device, context **out)
{
    context *c = calloc(1, sizeof *c);
    if (!c)
        return out_of_memory();
    shared_init(&c->counted, free);
    c->driver = &hip_driver;
    c->found_as = device;
    hip_context_handle primary = NULL;
    status result = HIP(hipDevicePrimaryCtxRetain, &primary, hip_device_of(c));
    c->handle = primary;
    if (result == dnnl_success)
        result = read_facts(hip_device_of(c), &c->device);
    if (result == dnnl_success)
        *out = c;
    else
        release(c);
    return result;
}

status hip_adopt_device(int device, context **out)
{
    int count;
    TRY(count_devices(&count));
    if (device < 0 || device >= count)
        return invalid("HIP has %d devices, so none has the number %d", count, device);
    return hip_open(handle_of(device), out);
}

status hip_adopt_context(void *handle, context **out)
{
    int count;
    TRY(count_devices(&count));
    for (int device = 0; device < count; device++) {
        hip_context_handle primary;
        TRY(HIP(hipDevicePrimaryCtxRetain, &primary, device));
        if (primary == handle)
            return hip_open(handle_of(device), out);
    }
    return invalid("%p is the context of no HIP device", handle);
}

int hip_device_number(const context *c)
{
    return hip_device_of(c);
}

status hip_check_stream(context *c, void *stream)
{
    TRY(check_gpus_usable());
    ON_DEVICE(c);
    const int owner = hip.hipGetStreamDeviceId(stream);
    if (owner < 0)
        return invalid("%p is no HIP stream", stream);
    if (owner != hip_device_of(c))
        return invalid("the HIP stream belongs to device %d, and the engine to device %d", owner,
                       hip_device_of(c));
    return dnnl_success;
}
