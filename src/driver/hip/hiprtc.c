/* hiprtc loads all of LLVM, so a process whose kernels are on disk never calls it. */
#include "driver/hip/internal.h"
#include "driver/rtc.h"
#include "driver/symbols.h"

#include <stdio.h>

static struct {
    rtc_library functions;
    library_file file;
    char identity[128];
} hiprtc = {{.name = "hiprtc", .file = "kernel.hip"}};

status hiprtc_find(void)
{
    if (!find_rocm_library("libhiprtc.so", hip.major, &hiprtc.file)) {
        if (hip.major > 5)
            return fail(dnnl_runtime_error, "libhiprtc.so.%d is not " ROCM_PLACES, hip.major);
        hiprtc.file = hip.file; /* it began as a part of the runtime */
    }
    snprintf(hiprtc.identity, sizeof hiprtc.identity, "hiprtc %d of %s", hip.major,
             hiprtc.file.stamp);
    return dnnl_success;
}

const char *hiprtc_identity(void)
{
    return hiprtc.identity;
}

static status load_hiprtc(void)
{
    static const char *const symbols[] = {HIPRTC_FUNCTIONS(ROCM_SYMBOL) NULL};
    void *library;
    return load_symbols(hiprtc.file.path, symbols, &hiprtc.functions, &library);
}

status hip_compile(context *c, const char *source, const char *options, binary *out)
{
    static attempt loading = NOT_ATTEMPTED;
    TRY(attempt_until_success(&loading, load_hiprtc));
    /* Early releases compile for the current device, whatever the options say. */
    ON_DEVICE_BESIDE_CAPTURES(c);
    /* A chip's bare name gives code that runs with its optional features on or off. */
    text all = {0};
    text_print(&all, "--offload-arch=%s -std=c++17 %s", c->device.architecture, options);
    return rtc_compile(&hiprtc.functions, source, &all, out);
}
