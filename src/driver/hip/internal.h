/* What the files of the HIP driver share. */
#pragma once

#include "driver/driver.h"
#include "driver/hip/api.h"
#include "driver/library_file.h"

#include <stdint.h>

typedef struct {
    HIP_FUNCTIONS(ROCM_POINTER)
    hip_result (*properties_5)(hip_properties_5 *, int);
    hip_result (*properties_6)(hip_properties_6 *, int); /* null in ROCm 5 */
    int major, minor, patch;
    library_file file;
} hip_library;

/* Filled by hip_load(), which also finds hiprtc. */
extern hip_library hip;
status hip_load(void);
/* Finds another library of the runtime's ROCm, from a stem such as "libhiprtc.so". */
bool find_rocm_library(const char *stem, int major, library_file *out);
#define ROCM_PLACES "beside libamdhip64, on the library path, or under $ROCM_PATH or /opt/rocm"

status hip_failure(const char *function, hip_result result);

static inline status hip_status(const char *function, hip_result result)
{
    return result == hipSuccess ? dnnl_success : hip_failure(function, result);
}

/* Calls a function of the runtime, and gives a status. */
#define HIP(function, ...) hip_status(#function, hip.function(__VA_ARGS__))

/* A device's handle is its number. */
static inline int hip_device_of(const context *c)
{
    return (int)(intptr_t)c->found_as;
}

/* Makes a device current, until the block that holds the scope ends. */
typedef struct {
    status entered;
    bool switched, relaxed;
    int device;
    hip_enum capture_mode;
} hip_scope;
hip_scope hip_enter(const context *c, bool relaxes_capture);
void hip_leave(hip_scope *scope);

#define HIP_SCOPE(c, relaxes_capture) \
    __attribute__((cleanup(hip_leave), unused)) hip_scope scope = hip_enter(c, relaxes_capture)
/* These return on failure, or the work would go to whichever device is current. */
#define ON_DEVICE(c)     \
    HIP_SCOPE(c, false); \
    TRY(scope.entered)
/* For calls that would otherwise invalidate a stream capture: allocating, loading, waiting. */
#define ON_DEVICE_BESIDE_CAPTURES(c) \
    HIP_SCOPE(c, true);              \
    TRY(scope.entered)
/* Objects know their own device, so freeing goes ahead regardless. */
#define WHILE_FREEING(c) HIP_SCOPE(c, true)

status hip_find(found_devices *out);
status hip_open(void *device, context **out);
void hip_rest(context *c);

/* Loading hiprtc waits for the first compile. */
status hiprtc_find(void);
const char *hiprtc_identity(void);
status hip_compile(context *c, const char *source, const char *options, binary *out);

status hip_load_kernel(context *c, binary code, const char *entry, kernel **out);
status hip_launch(const queue *q, const kernel *k, const launch_shape *shape,
                  const kernel_argument *arguments, int count);
