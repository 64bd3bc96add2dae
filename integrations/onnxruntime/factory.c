/* The plug-in's two entry points, and the factory that they give. */
#include "allocator.h"
#include "errors.h"
#include "provider.h"
#include "transfer.h"

#include <stdio.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

typedef struct {
    factory_callbacks callbacks;
    devices *devices;
} factory;

static devices *devices_of(OrtEpFactory *self)
{
    return ((factory *)self)->devices;
}

static const char *get_name(const OrtEpFactory *self)
{
    (void)self;
    return PROVIDER_NAME;
}

static const char *get_vendor(const OrtEpFactory *self)
{
    (void)self;
    return "anydnn";
}

static uint32_t get_vendor_id(const OrtEpFactory *self)
{
    (void)self;
    return ANYDNN_VENDOR_ID;
}

static const char *get_version(const OrtEpFactory *self)
{
    (void)self;
    return ANYDNN_VERSION;
}

static bool is_stream_aware(const OrtEpFactory *self)
{
    (void)self;
    return false;
}

static OrtStatus *offer(OrtEpFactory *self, const OrtHardwareDevice *hardware, const char *name,
                        OrtEpDevice **out)
{
    OrtKeyValuePairs *metadata;
    ort.CreateKeyValuePairs(&metadata);
    ort.AddKeyValuePair(metadata, "device", name);
    OrtStatus *status = ort.CreateEpDevice(self, hardware, metadata, NULL, out);
    ort.ReleaseKeyValuePairs(metadata);
    return status;
}

/* The CPU is offered only if there is no GPU. Programs tend to pass all of a provider's devices to
 * a session, and before release 1.27 those must share their memory. */
static OrtStatus *get_devices(OrtEpFactory *self, const OrtHardwareDevice *const *hardware,
                              size_t hardware_count, OrtEpDevice **out, size_t limit, size_t *count)
{
    const devices *all = devices_of(self);
    *count = 0;
    for (size_t i = 0; i < all->gpu_count && i < limit; i++) {
        char name[32];
        snprintf(name, sizeof name, "gpu:%zu", i);
        TRY(offer(self, all->gpus[i].hardware, name, &out[i]));
        ++*count;
        TRY(ort.EpDevice_AddAllocatorInfo(out[i], all->gpus[i].info));
    }
    for (size_t i = 0; i < hardware_count && *count == 0 && limit > 0; i++)
        if (ort.HardwareDevice_Type(hardware[i]) == OrtHardwareDeviceType_CPU) {
            TRY(offer(self, hardware[i], "cpu", out));
            ++*count;
        }
    return NULL;
}

static OrtStatus *create_provider(OrtEpFactory *self, const OrtHardwareDevice *const *hardware,
                                  const OrtKeyValuePairs *const *metadata, size_t count,
                                  const OrtSessionOptions *session, const OrtLogger *logger,
                                  OrtEp **out)
{
    (void)hardware;
    const char *chosen = count > 0 ? ort.GetKeyValue(metadata[0], "device") : NULL;
    if (!chosen)
        return fail(ORT_INVALID_ARGUMENT, "the session has no device of " PROVIDER_NAME);
    provider *p;
    TRY(provider_create(&p, devices_of(self), chosen, session, logger));
    *out = (OrtEp *)p;
    return NULL;
}

static void release_provider(OrtEpFactory *self, OrtEp *ep)
{
    (void)self;
    if (ep)
        provider_destroy((provider *)ep);
}

static OrtStatus *create_allocator(OrtEpFactory *self, const OrtMemoryInfo *info,
                                   const OrtKeyValuePairs *settings, OrtAllocator **out)
{
    (void)settings;
    return allocator_create(out, devices_of(self), info);
}

static void release_allocator(OrtEpFactory *self, OrtAllocator *allocator)
{
    (void)self;
    allocator_destroy(allocator);
}

static OrtStatus *create_transfer(OrtEpFactory *self, OrtDataTransferImpl **out)
{
    return transfer_create(out, devices_of(self));
}

static const factory_callbacks callbacks = {
    .ort_version_supported = OLDEST_API,
    .GetName = get_name,
    .GetVendor = get_vendor,
    .GetSupportedDevices = get_devices,
    .CreateEp = create_provider,
    .ReleaseEp = release_provider,
    .GetVendorId = get_vendor_id,
    .GetVersion = get_version,
    .CreateAllocator = create_allocator,
    .ReleaseAllocator = release_allocator,
    .CreateDataTransfer = create_transfer,
    .IsStreamAware = is_stream_aware,
};

EXPORTED OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *base,
                                      const OrtLogger *logger, OrtEpFactory **out, size_t limit,
                                      size_t *count)
{
    (void)registered_name, (void)logger;
    *count = 0;
    TRY(load_api(base));
    if (limit == 0)
        return fail(ORT_INVALID_ARGUMENT, "there is no room for a factory");
    devices *all;
    TRY(devices_create(&all));
    factory *f = malloc(sizeof *f);
    if (!f) {
        devices_release(all);
        return out_of_memory();
    }
    *f = (factory){callbacks, all};
    out[(*count)++] = (OrtEpFactory *)f;
    return NULL;
}

EXPORTED OrtStatus *ReleaseEpFactory(OrtEpFactory *self)
{
    devices_release(devices_of(self));
    free(self);
    return NULL;
}
