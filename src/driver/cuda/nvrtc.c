/* NVRTC is a hundred megabytes, so a process whose kernels are all on disk never loads it. Each
 * card gets the newest major release that compiles for it. */
#include "driver/cuda/internal.h"
#include "driver/library_file.h"
#include "driver/rtc.h"
#include "driver/symbols.h"

#include <dlfcn.h>
#include <stdio.h>

enum { NEWEST_MAJOR = 13, MOST_ARCHITECTURES = 64 };

typedef struct {
    int major, oldest_architecture;
    attempt loading;
    library_file file;
    char identity[128]; /* empty unless it was found */

    int version; /* 1204 for 12.4 */
    rtc_library to_cubin, to_ptx;
    int architecture_count, architectures[MOST_ARCHITECTURES];
} nvrtc_release;

static nvrtc_release releases[] = {{NEWEST_MAJOR, 75, NOT_ATTEMPTED}, {12, 50, NOT_ATTEMPTED}};

status nvrtc_find(void)
{
    static const toolkit kit = {"CUDA_HOME", "/usr/local/cuda", "/lib64"};
    /* A driver runs the code of its own major version and of older ones. */
    const int newest = cuda.version / 1000 < NEWEST_MAJOR ? cuda.version / 1000 : NEWEST_MAJOR;
    bool has_any = false;
    for (nvrtc_release *r = releases; r < releases + COUNT(releases); r++) {
        char name[32];
        snprintf(name, sizeof name, "libnvrtc.so.%d", r->major);
        if (r->major > newest || !find_library(name, &kit, &r->file))
            continue;
        snprintf(r->identity, sizeof r->identity, "NVRTC %d of %s", r->major, r->file.stamp);
        has_any = true;
    }
    if (has_any)
        return dnnl_success;
    return fail(dnnl_runtime_error,
                "NVRTC (libnvrtc.so.%d) is not on the library path, nor under $CUDA_HOME or "
                "/usr/local/cuda; it comes with the CUDA toolkit",
                newest);
}

static nvrtc_release *release_for(int architecture)
{
    for (nvrtc_release *r = releases; r < releases + COUNT(releases); r++)
        if (*r->identity && architecture >= r->oldest_architecture)
            return r;
    return NULL;
}

status nvrtc_identity(int architecture, const char **out)
{
    const nvrtc_release *r = release_for(architecture);
    if (!r)
        return decline("no NVRTC here compiles for sm_%d; NVRTC 12 does from sm_50 on",
                       architecture);
    *out = r->identity;
    return dnnl_success;
}

static status load_release(nvrtc_release *r)
{
    static const char *const symbols[] = {NVRTC_FUNCTIONS(CUDA_SYMBOL) NULL};
    static const char *const ptx_symbols[] = {NVRTC_PTX_FUNCTIONS(CUDA_SYMBOL) NULL};
    struct {
        NVRTC_PTX_FUNCTIONS(CUDA_POINTER)
    } ptx;
    void *library;
    int major, minor, count;
    r->to_cubin = (rtc_library){.name = "NVRTC", .file = "kernel.cu"};
    TRY(load_symbols(r->file.path, symbols, &r->to_cubin, &library));
    TRY(load_symbols(r->file.path, ptx_symbols, &ptx, &library));
    r->to_ptx = r->to_cubin;
    r->to_ptx.code_size = (unsigned (*)(void *, size_t *))ptx.nvrtcGetPTXSize;
    r->to_ptx.code = (unsigned (*)(void *, char *))ptx.nvrtcGetPTX;
    r->to_cubin.version(&major, &minor);
    r->version = 100 * major + minor;
    if (ptx.nvrtcGetNumSupportedArchs(&count) != 0 || count > MOST_ARCHITECTURES ||
        ptx.nvrtcGetSupportedArchs(r->architectures) != 0)
        return fail(dnnl_runtime_error, "NVRTC does not list its architectures");
    r->architecture_count = count;

    /* NVRTC opens its companion by bare name, which fails outside the search path. */
    char name[64];
    library_file companion;
    snprintf(name, sizeof name, "libnvrtc-builtins.so.%d.%d", major, minor);
    if (find_library_beside(&r->file, name, &companion))
        dlopen(companion.path, RTLD_LAZY | RTLD_LOCAL);
    return dnnl_success;
}

static status load_newer(void)
{
    return load_release(&releases[0]);
}

static status load_older(void)
{
    return load_release(&releases[1]);
}

/* The newest that it knows, and that the card runs. */
static int target_of(const nvrtc_release *r, int architecture)
{
    int target = r->oldest_architecture;
    for (const int *known = r->architectures; known < r->architectures + r->architecture_count;
         known++)
        target = *known > target && *known <= architecture ? *known : target;
    return target;
}

status cuda_compile(context *c, const char *source, const char *options, binary *out)
{
    nvrtc_release *r = release_for(c->device.ptx_architecture);
    TRY(attempt_until_success(&r->loading, r == releases ? load_newer : load_older));

    /* For a card that is newer than NVRTC, the driver compiles the PTX of an older one. */
    const int target = target_of(r, c->device.ptx_architecture);
    const bool is_known = target == c->device.ptx_architecture;
    text all = {0};
    text_print(&all, "--gpu-architecture=%s_%d%s -std=c++17 -default-device ",
               is_known ? "sm" : "compute", target, c->device.has_tensor_maps ? "a" : "");
    /* Newer ones would change the process's stack limit, and keep a second cache on disk. */
    if (r->version >= 1209)
        text_print(&all, "--modify-stack-limit=false --no-cache ");
    /* Leaving out textures and the device runtime saves a quarter of the time. */
    if (r->version >= 1204)
        text_print(&all, "-minimal ");
    text_print(&all, "%s", options);
    return rtc_compile(is_known ? &r->to_cubin : &r->to_ptx, source, &all, out);
}
