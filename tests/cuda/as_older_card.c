/* An auditing library for the dynamic linker, which passes a real card off as an older one:
 *
 *     LD_AUDIT=build/tests/libas_older_card.so ANYDNN_OLDER_CARD=75 PROGRAM
 *
 * The card then states that one's architecture and shared memory. NVRTC gives PTX for it in place
 * of a cubin, and the driver compiles that for the card that is really there. */
#include "driver/cuda/api.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

static cuda_result (*real_attribute)(int *, cuda_enum, int);
static cuda_result (*real_compile)(nvrtc_program, int, const char *const *);
static cuda_result (*real_ptx_size)(nvrtc_program, size_t *);
static cuda_result (*real_ptx)(nvrtc_program, char *);
static int architecture;

static int shared_kilobytes(void)
{
    switch (architecture) {
    case 61:
        return 48;
    case 70:
        return 96;
    case 75:
        return 64;
    case 80:
        return 163;
    default:
        return 99;
    }
}

static cuda_result attribute(int *value, cuda_enum which, int device)
{
    const cuda_result result = real_attribute(value, which, device);
    if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *value = architecture / 10;
    if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        *value = architecture % 10;
    if (which == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
        *value = shared_kilobytes() << 10;
    return result;
}

/* The first option names the architecture. */
static cuda_result compile(nvrtc_program program, int count, const char *const *options)
{
    char target[48] = "--gpu-architecture=compute";
    const char *changed[count];
    memcpy((void *)changed, (const void *)options, sizeof changed);
    changed[0] = strncat(target, strrchr(options[0], '_'), 8);
    return real_compile(program, count, changed);
}

static cuda_result ptx_size(nvrtc_program program, size_t *size)
{
    return real_ptx_size(program, size);
}

static cuda_result ptx(nvrtc_program program, char *out)
{
    return real_ptx(program, out);
}

unsigned la_version(unsigned version)
{
    const char *wanted = getenv("ANYDNN_OLDER_CARD");
    architecture = wanted ? (int)strtol(wanted, NULL, 10) : 0;
    return architecture ? version : 0;
}

unsigned la_objopen(struct link_map *map, Lmid_t space, uintptr_t *cookie)
{
    (void)space, (void)cookie;
    return strstr(map->l_name, "libanydnn")                                   ? LA_FLG_BINDFROM
           : strstr(map->l_name, "libcuda.") || strstr(map->l_name, "nvrtc.") ? LA_FLG_BINDTO
                                                                              : 0;
}

uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from, uintptr_t *to,
                       unsigned *flags, const char *name)
{
    (void)index, (void)from, (void)to, (void)flags;
    const struct {
        const char *name;
        void *real;
        uintptr_t replacement;
    } hooks[] = {
        {"cuDeviceGetAttribute", (void *)&real_attribute, (uintptr_t)attribute},
        {"nvrtcCompileProgram", (void *)&real_compile, (uintptr_t)compile},
        {"nvrtcGetPTXSize", (void *)&real_ptx_size, symbol->st_value},
        {"nvrtcGetPTX", (void *)&real_ptx, symbol->st_value},
        {"nvrtcGetCUBINSize", NULL, (uintptr_t)ptx_size},
        {"nvrtcGetCUBIN", NULL, (uintptr_t)ptx},
    };
    for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++)
        if (strcmp(name, hooks[i].name) == 0) {
            if (hooks[i].real)
                memcpy(hooks[i].real, &symbol->st_value, sizeof symbol->st_value);
            return hooks[i].replacement;
        }
    return symbol->st_value;
}
