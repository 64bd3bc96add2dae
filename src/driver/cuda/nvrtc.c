/* NVRTC is a hundred megabytes, so a process whose kernels are all on disk never loads it. Its
 * file is found by name, and that file's size and age stand for its version in cache keys. */
#include "core/text.h"
#include "driver/cuda/internal.h"
#include "driver/symbols.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { NEWEST_MAJOR = 13, OLDEST_MAJOR = 12, MAX_OPTIONS = 256 };

static struct {
    NVRTC_FUNCTIONS(CUDA_POINTER)
    int major, minor;
    char path[PATH_MAX], identity[128];
} nvrtc;

static bool choose_file(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return false;
    snprintf(nvrtc.path, sizeof nvrtc.path, "%s", path);
    snprintf(nvrtc.identity, sizeof nvrtc.identity, "NVRTC %d of %lld bytes, dated %lld",
             nvrtc.major, (long long)file.st_size, (long long)file.st_mtime);
    return true;
}

static bool look_under(const char *prefix, const char *folder, const char *name)
{
    char path[PATH_MAX];
    return prefix && *prefix &&
           snprintf(path, sizeof path, "%s%s/%s", prefix, folder, name) < PATH_MAX &&
           choose_file(path);
}

static bool ask_loader(const char *name, int flags)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL | flags);
    struct link_map *loaded;
    return library && dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0 && choose_file(loaded->l_name);
}

/* LD_LIBRARY_PATH, the program's run path and the system's folders. */
static bool look_in_search_path(const char *name)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo needed;
    if (dlinfo(program, RTLD_DI_SERINFOSIZE, &needed) != 0)
        return false;
    Dl_serinfo *path = malloc(needed.dls_size);
    bool found = false;
    if (path && dlinfo(program, RTLD_DI_SERINFOSIZE, path) == 0 &&
        dlinfo(program, RTLD_DI_SERINFO, path) == 0) {
        const Dl_serpath *folders = path->dls_serpath;
        for (unsigned i = 0; i < path->dls_cnt && !found; i++)
            found = look_under(folders[i].dls_name, "", name);
    }
    free(path);
    return found;
}

status nvrtc_find(void)
{
    /* A driver runs the code of its own major version and of older ones. */
    const int newest = cuda.version / 1000 < NEWEST_MAJOR ? cuda.version / 1000 : NEWEST_MAJOR;
    for (nvrtc.major = newest; nvrtc.major >= OLDEST_MAJOR; nvrtc.major--) {
        char name[32];
        snprintf(name, sizeof name, "libnvrtc.so.%d", nvrtc.major);
        if (ask_loader(name, RTLD_NOLOAD) || look_in_search_path(name) ||
            look_under(secure_getenv("CUDA_HOME"), "/lib64", name) ||
            look_under("/usr/local/cuda", "/lib64", name) || ask_loader(name, 0))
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
    TRY(load_symbols(nvrtc.path, symbols, &nvrtc, &library));
    nvrtc.nvrtcVersion(&major, &nvrtc.minor);

    /* NVRTC opens its companion by bare name, which fails outside the search path. */
    char companion[PATH_MAX + 64];
    const char *slash = strrchr(nvrtc.path, '/');
    snprintf(companion, sizeof companion, "%.*slibnvrtc-builtins.so.%d.%d",
             slash ? (int)(slash + 1 - nvrtc.path) : 0, nvrtc.path, major, nvrtc.minor);
    dlopen(companion, RTLD_LAZY | RTLD_LOCAL);
    return dnnl_success;
}

static status report_log(nvrtc_program program, cuda_result result)
{
    size_t size = 0;
    nvrtc.nvrtcGetProgramLogSize(program, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        nvrtc.nvrtcGetProgramLog(program, log);
    error_set("NVRTC failed with error %u:\n%s", result, log ? log : "");
    free(log);
    return dnnl_runtime_error;
}

/* `options` is split at white space, in place. */
static status build(nvrtc_program program, char *options, binary *out)
{
    const char *words[MAX_OPTIONS];
    int count = 0;
    for (char *word, *rest = options; (word = strtok_r(rest, " \t\r\n", &rest));) {
        if (count == MAX_OPTIONS)
            return invalid("there are more than %d compiler options", MAX_OPTIONS);
        words[count++] = word;
    }
    const cuda_result result = nvrtc.nvrtcCompileProgram(program, count, words);
    if (result != CUDA_SUCCESS)
        return report_log(program, result);
    size_t size = 0;
    if (nvrtc.nvrtcGetCUBINSize(program, &size) != CUDA_SUCCESS || size == 0)
        return fail(dnnl_runtime_error, "NVRTC made no machine code");
    *out = (binary){malloc(size), size};
    if (!out->bytes)
        return out_of_memory();
    nvrtc.nvrtcGetCUBIN(program, out->bytes);
    return dnnl_success;
}

status cuda_compile(context *c, const char *source, const char *options, binary *out)
{
    static attempt loading = NOT_ATTEMPTED;
    TRY(attempt_until_success(&loading, load_nvrtc));
    nvrtc_program program;
    if (nvrtc.nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL) != CUDA_SUCCESS)
        return out_of_memory();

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
    const status result = all.failed ? out_of_memory() : build(program, all.chars, out);
    text_free(&all);
    nvrtc.nvrtcDestroyProgram(&program);
    return result;
}
