/* The records through which ONNX Runtime calls the plug-in. Each has the layout of the type that is
 * named above it. Optional slots that we leave null are `unused`. */
#pragma once

#include "api.h"

/* OrtEpFactory */
typedef struct {
    uint32_t ort_version_supported;
    const char *(*GetName)(const OrtEpFactory *);
    const char *(*GetVendor)(const OrtEpFactory *);
    OrtStatus *(*GetSupportedDevices)(OrtEpFactory *, const OrtHardwareDevice *const *, size_t,
                                      OrtEpDevice **, size_t, size_t *);
    OrtStatus *(*CreateEp)(OrtEpFactory *, const OrtHardwareDevice *const *,
                           const OrtKeyValuePairs *const *, size_t, const OrtSessionOptions *,
                           const OrtLogger *, OrtEp **);
    void (*ReleaseEp)(OrtEpFactory *, OrtEp *);
    uint32_t (*GetVendorId)(const OrtEpFactory *);
    const char *(*GetVersion)(const OrtEpFactory *);
    void *unused;
    OrtStatus *(*CreateAllocator)(OrtEpFactory *, const OrtMemoryInfo *, const OrtKeyValuePairs *,
                                  OrtAllocator **);
    void (*ReleaseAllocator)(OrtEpFactory *, OrtAllocator *);
    OrtStatus *(*CreateDataTransfer)(OrtEpFactory *, OrtDataTransferImpl **);
    bool (*IsStreamAware)(const OrtEpFactory *);
    void *unused_at_end[5];
} factory_callbacks;

/* OrtEp, as of release 1.27, which added GetDefaultMemoryDevice. Older ones read only the start. */
enum { PROVIDER_API = 27 };
typedef struct {
    uint32_t ort_version_supported;
    const char *(*GetName)(const OrtEp *);
    OrtStatus *(*GetCapability)(OrtEp *, const OrtGraph *, OrtEpGraphSupportInfo *);
    OrtStatus *(*Compile)(OrtEp *, const OrtGraph **, const OrtNode **, size_t,
                          OrtNodeComputeInfo **, OrtNode **);
    void (*ReleaseNodeComputeInfos)(OrtEp *, OrtNodeComputeInfo **, size_t);
    void *unused[18];
    OrtStatus *(*GetDefaultMemoryDevice)(const OrtEp *, const OrtMemoryDevice **);
    void *unused_at_end;
} provider_callbacks;

/* OrtNodeComputeInfo */
typedef struct {
    uint32_t ort_version_supported;
    OrtStatus *(*CreateState)(OrtNodeComputeInfo *, OrtNodeComputeContext *, void **);
    OrtStatus *(*Compute)(OrtNodeComputeInfo *, void *, OrtKernelContext *);
    void (*ReleaseState)(OrtNodeComputeInfo *, void *);
} compute_callbacks;

/* OrtAllocator */
typedef struct {
    uint32_t version;
    void *(*Alloc)(OrtAllocator *, size_t);
    void (*Free)(OrtAllocator *, void *);
    const OrtMemoryInfo *(*Info)(const OrtAllocator *);
    void *(*Reserve)(OrtAllocator *, size_t);
    void *unused[2];
} allocator_callbacks;

/* OrtDataTransferImpl */
typedef struct {
    uint32_t ort_version_supported;
    void (*Release)(OrtDataTransferImpl *);
    bool (*CanCopy)(const OrtDataTransferImpl *, const OrtMemoryDevice *, const OrtMemoryDevice *);
    OrtStatus *(*CopyTensors)(OrtDataTransferImpl *, const OrtValue **, OrtValue **,
                              OrtSyncStream **, size_t);
} transfer_callbacks;

/* OrtNodeFusionOptions */
typedef struct {
    uint32_t ort_version_supported;
    bool drop_constant_initializers;
} fusion_options;

/* OrtApiBase, through which the plug-in gets its own tables. */
typedef struct {
    const OrtApi *(*GetApi)(uint32_t);
    const char *(*GetVersionString)(void);
} api_base;
