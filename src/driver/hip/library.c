/* Loading libamdhip64, and the rules for calling it. */
#include "driver/hip/internal.h"
#include "driver/symbols.h"

#include <dlfcn.h>
#include <stdio.h>

enum { OLDEST_MAJOR = 5, FIRST_WITH_GRAPHS = 6 };

static const char *const runtimes[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"};
static const toolkit rocm = {"ROCM_PATH", "/opt/rocm", "/lib"};

hip_library hip;

status hip_failure(const char *function, hip_result result)
{
    /* The program's next check of the thread's last error would otherwise find ours. */
    hip.hipGetLastError();
    return fail(result == hipErrorOutOfMemory ? dnnl_out_of_memory : dnnl_runtime_error,
                "%s gave %s (%u)", function, hip.hipGetErrorName(result), result);
}

/* Two runtimes in one process cannot share streams or memory, so one that is loaded comes first.
 * Python packages bring theirs under a name without a version. */
static bool find_runtime(void)
{
    for (int i = 0; i < COUNT(runtimes); i++)
        if (find_loaded_library(runtimes[i], &hip.file))
            return true;
    if (find_loaded_library("libamdhip64.so", &hip.file))
        return true;
    for (int i = 0; i < COUNT(runtimes); i++)
        if (find_library(runtimes[i], &rocm, &hip.file))
            return true;
    return false;
}

bool find_rocm_library(const char *stem, int major, library_file *out)
{
    char name[64];
    snprintf(name, sizeof name, "%s.%d", stem, major);
    return find_library_beside(&hip.file, name, out) || find_library_beside(&hip.file, stem, out) ||
           find_library(name, &rocm, out);
}

static status start_runtime(void)
{
    const hip_result started = hip.hipInit(0);
    if (started == hipErrorNoDevice || started == hipErrorInvalidDevice)
        return fail(dnnl_runtime_error,
                    "ROCm finds no AMD GPU that this user may open (hipInit gave %s)",
                    hip.hipGetErrorName(started));
    TRY(hip_status("hipInit", started));
    int version;
    TRY(HIP(hipRuntimeGetVersion, &version));
    hip.major = version / 10000000;
    hip.minor = version / 100000 % 100;
    hip.patch = version % 100000;
    if (hip.major < OLDEST_MAJOR)
        return fail(dnnl_runtime_error, "%s is older than ROCm %d", hip.file.path, OLDEST_MAJOR);
    /* Captures were experimental there. Recordings are then replayed launch by launch. */
    if (hip.major < FIRST_WITH_GRAPHS) {
        hip_driver.begin_capture = NULL;
        hip_driver.end_capture = NULL;
    }
    return dnnl_success;
}

static status load_once(void)
{
    static const char *const symbols[] = {HIP_FUNCTIONS(ROCM_SYMBOL) NULL};
    void *library;
    if (!find_runtime())
        return fail(dnnl_runtime_error, "libamdhip64 of ROCm 5.2 to 7 is not on the library path, "
                                        "nor under $ROCM_PATH or /opt/rocm");
    TRY(load_symbols(hip.file.path, symbols, &hip, &library));
    hip.properties_5 = dlsym(library, HIP_PROPERTIES_5_SYMBOL);
    hip.properties_6 = dlsym(library, HIP_PROPERTIES_6_SYMBOL);
    if (!hip.properties_5 && !hip.properties_6)
        return fail(dnnl_runtime_error, "%s lacks %s", hip.file.path, HIP_PROPERTIES_6_SYMBOL);
    TRY(start_runtime());
    return hiprtc_find();
}

status hip_load(void)
{
    static attempt loading = NOT_ATTEMPTED;
    return attempt_until_success(&loading, load_once);
}

hip_scope hip_enter(const context *c, bool relaxes_capture)
{
    hip_scope scope = {.capture_mode = hipStreamCaptureModeRelaxed};
    scope.relaxed = relaxes_capture &&
                    hip.hipThreadExchangeStreamCaptureMode(&scope.capture_mode) == hipSuccess;
    scope.entered = HIP(hipGetDevice, &scope.device);
    if (scope.entered == dnnl_success && scope.device != hip_device_of(c)) {
        scope.entered = HIP(hipSetDevice, hip_device_of(c));
        scope.switched = scope.entered == dnnl_success;
    }
    return scope;
}

void hip_leave(hip_scope *scope)
{
    if (scope->switched)
        hip.hipSetDevice(scope->device);
    if (scope->relaxed)
        hip.hipThreadExchangeStreamCaptureMode(&scope->capture_mode);
}
