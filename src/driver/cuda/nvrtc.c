/* NVRTC is a hundred megabytes, so a process whose kernels are all on disk never loads it. */
#include "driver/cuda/internal.h"
#include "driver/library_file.h"
#include "driver/rtc.h"
#include "driver/symbols.h"

#include <dlfcn.h>
#include <stdio.h>

enum { NEWEST_MAJOR = 13, OLDEST_MAJOR = 12 };

static struct {
    rtc_library functions;
    int major, minor;
    library_file file;
    char identity[128];
} nvrtc = {{.name = "NVRTC", .file = "kernel.cu"}};

status nvrtc_find(void)
{
    static const toolkit kit = {"CUDA_HOME", "/usr/local/cuda", "/lib64"};
    /* A driver runs the code of its own major version and of older ones. */
    const int newest = cuda.version / 1000 < NEWEST_MAJOR ? cuda.version / 1000 : NEWEST_MAJOR;
    for (nvrtc.major = newest; nvrtc.major >= OLDEST_MAJOR; nvrtc.major--) {
        char name[32];
        snprintf(name, sizeof name, "libnvrtc.so.%d", nvrtc.major);
        if (!find_library(name, &kit, &nvrtc.file))
            continue;
        snprintf(nvrtc.identity, sizeof nvrtc.identity, "NVRTC %d of %s", nvrtc.major,
                 nvrtc.file.stamp);
        return dnnl_success;
    }
    return fail(dnnl_runtime_error,
                "NVRTC (libnvrtc.so.%d) is not on the library path, nor under $CUDA_HOME or "
                "/usr/local/cuda; it comes with the CUDA toolkit",
                newest);
}

const char *nvrtc_identity(void)
{
    return nvrtc.identity;
}

int nvrtc_oldest_architecture(void)
{
    return nvrtc.major >= 13 ? 75 : 50;
}

static status load_nvrtc(void)
{
    static const char *const symbols[] = {NVRTC_FUNCTIONS(CUDA_SYMBOL) NULL};
    void *library;
    int major;
    TRY(load_symbols(nvrtc.file.path, symbols, &nvrtc.functions, &library));
    nvrtc.functions.version(&major, &nvrtc.minor);

    /* NVRTC opens its companion by bare name, which fails outside the search path. */
    char name[64];
    library_file companion;
    snprintf(name, sizeof name, "libnvrtc-builtins.so.%d.%d", major, nvrtc.minor);
    if (find_library_beside(&nvrtc.file, name, &companion))
        dlopen(companion.path, RTLD_LAZY | RTLD_LOCAL);
    return dnnl_success;
}

status cuda_compile(context *c, const char *source, const char *options, binary *out)
{
    static attempt loading = NOT_ATTEMPTED;
    TRY(attempt_until_success(&loading, load_nvrtc));

    text all = {0};
    text_print(&all, "--gpu-architecture=%s%s -std=c++17 -default-device ", c->device.architecture,
               c->device.has_tensor_maps ? "a" : "");
    /* Newer ones would change the process's stack limit, and keep a second cache on disk. */
    if (100 * nvrtc.major + nvrtc.minor >= 1209)
        text_print(&all, "--modify-stack-limit=false --no-cache ");
    /* Leaving out textures and the device runtime saves a quarter of the time. */
    if (100 * nvrtc.major + nvrtc.minor >= 1204)
        text_print(&all, "-minimal ");
    text_print(&all, "%s", options);
    return rtc_compile(&nvrtc.functions, source, &all, out);
}
