#include "gpu/cache/dump.h"

#include "core/environment.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FROM_ENVIRONMENT = -1 };
static atomic_int setting = FROM_ENVIRONMENT;

void dump_enable(bool enabled)
{
    setting = enabled;
}

bool dump_is_enabled(void)
{
    const char *value = onednn_setting("JIT_DUMP");
    return setting == FROM_ENVIRONMENT ? value && strtol(value, NULL, 10) != 0 : setting;
}

static void write_file(const char *stem, const char *extension, const void *bytes, size_t size)
{
    char name[160];
    snprintf(name, sizeof name, "%s.%s", stem, extension);
    FILE *file = size ? fopen(name, "wbe") : NULL;
    if (!file)
        return;
    fwrite(bytes, 1, size, file);
    fclose(file);
}

void dump_program(const device_info *device, digest key, const char *entry, const char *source,
                  binary code)
{
    if (!dump_is_enabled())
        return;
    char stem[128];
    snprintf(stem, sizeof stem, "dnnl_dump_gpu_%.64s_%08" PRIx32, entry, (uint32_t)key.low);
    for (char *c = stem; *c; c++)
        *c = isalnum((unsigned char)*c) ? *c : '_';
    static const struct {
        const char *source, *code;
    } extensions[] = {[LANGUAGE_OPENCL] = {"cl", "bin"},
                      [LANGUAGE_CUDA] = {"cu", "cubin"},
                      [LANGUAGE_HIP] = {"hip", "hsaco"}};
    write_file(stem, extensions[device->language].source, source, strlen(source));
    write_file(stem, extensions[device->language].code, code.bytes, code.size);
}
