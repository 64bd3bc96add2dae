/* hiprtc as NVRTC. The cubin is wrapped in an AMD code object that describes its kernels, which
 * CUDA tells once it has loaded them. */
#include "driver/library_file.h"
#include "fake.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

HIPRTC_FUNCTIONS(DECLARE_ROCM)

enum { OUT_OF_MEMORY = 1, INVALID_OPTION = 5, INTERNAL_ERROR = 11 };
enum { MAX_OPTIONS = 300, METADATA_NOTE = 32, MAP = 0xde, LIST = 0xdc, TEXT = 0xda, NUMBER = 0xcd };

struct _hiprtcProgram { // NOLINT(bugprone-reserved-identifier): AMD's name
    nvrtc_program program;
    char *code;
    size_t size;
};

static struct {
    NVRTC_FUNCTIONS(CUDA_POINTER)
    int version; /* 1300 for 13.0 */
} nvrtc;

__attribute__((constructor)) static void load_nvrtc(void)
{
    static const toolkit kit = {"CUDA_HOME", "/usr/local/cuda", "/lib64"};
    library_file file, companion;
    fake_lacks_nvrtc = true;
    if (!find_library("libnvrtc.so.13", &kit, &file) &&
        !find_library("libnvrtc.so.12", &kit, &file))
        return;
    void *library = dlopen(file.path, RTLD_NOW);
    if (!library)
        return;
#define FIND(name, ...) nvrtc.name = dlsym(library, #name);
    NVRTC_FUNCTIONS(FIND)
    int major, minor;
    char name[64];
    nvrtc.nvrtcVersion(&major, &minor);
    snprintf(name, sizeof name, "libnvrtc-builtins.so.%d.%d", major, minor);
    if (find_library_beside(&file, name, &companion))
        dlopen(companion.path, RTLD_LAZY);
    nvrtc.version = 100 * major + minor;
    fake_lacks_nvrtc = false;
}

/* MessagePack, with every size in 16 bits. */
static void put(FILE *out, int tag, size_t size)
{
    fwrite((uint8_t[]){tag, size >> 8, size}, 3, 1, out);
}

static void put_text(FILE *out, const char *chars)
{
    put(out, TEXT, strlen(chars));
    fputs(chars, out);
}

static void put_member(FILE *out, const char *name, int tag, size_t size)
{
    put_text(out, name);
    put(out, tag, size);
}

static void put_kernel(FILE *out, cuda_module module, const char *name)
{
    cuda_function f;
    int max_threads = 0, shared = 0;
    size_t count = 0, offset, size;
    cuModuleGetFunction(&f, module, name);
    cuFuncGetAttribute(&max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, f);
    cuFuncGetAttribute(&shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, f);
    while (cuFuncGetParamInfo(f, count, &offset, &size) == CUDA_SUCCESS)
        count++;
    put(out, MAP, 4);
    put_text(out, ".name");
    put_text(out, name);
    put_member(out, ".max_flat_workgroup_size", NUMBER, max_threads);
    put_member(out, ".group_segment_fixed_size", NUMBER, shared);
    put_member(out, ".args", LIST, count);
    for (size_t i = 0; i < count; i++) {
        cuFuncGetParamInfo(f, i, &offset, &size);
        put(out, MAP, 1);
        put_member(out, ".size", NUMBER, size);
    }
}

static bool is_kernel(const Elf64_Sym *symbol)
{
    enum { IS_ENTRY = 0x10 };
    return symbol->st_info == ELF64_ST_INFO(STB_GLOBAL, STT_FUNC) && (symbol->st_other & IS_ENTRY);
}

static void put_kernels(FILE *out, const char *cubin, cuda_module module)
{
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(cubin + ((const Elf64_Ehdr *)cubin)->e_shoff);
    const Elf64_Shdr *table = sections;
    while (table->sh_type != SHT_SYMTAB)
        table++;
    const Elf64_Sym *first = (const Elf64_Sym *)(cubin + table->sh_offset);
    const Elf64_Sym *end = first + table->sh_size / sizeof *first;
    size_t count = 0;
    for (const Elf64_Sym *symbol = first; symbol < end; symbol++)
        count += is_kernel(symbol);
    put(out, MAP, 1);
    put_member(out, "amdhsa.kernels", LIST, count);
    for (const Elf64_Sym *symbol = first; symbol < end; symbol++)
        if (is_kernel(symbol))
            put_kernel(out, module, cubin + sections[table->sh_link].sh_offset + symbol->st_name);
}

static long align(FILE *out)
{
    while (ftell(out) % 16 != 0)
        fputc(0, out);
    return ftell(out);
}

/* The file is: header, note, cubin, the note's section header. */
static hip_result wrap(hiprtc_program p, const char *cubin, size_t cubin_size)
{
    struct {
        Elf64_Ehdr header;
        Elf64_Nhdr note;
        char owner[12];
    } head = {{ELFMAG, .e_machine = EM_AMDGPU, .e_shnum = 1}, {12, 0, METADATA_NOTE}, "AMDGPU"};
    ON_CARD();
    cuda_module module;
    if (cuModuleLoadData(&module, cubin) != CUDA_SUCCESS)
        return INTERNAL_ERROR;
    FILE *out = open_memstream(&p->code, &p->size);
    fwrite(&head, sizeof head, 1, out);
    put_kernels(out, cubin, module);
    cuModuleUnload(module);
    head.header.e_entry = align(out);
    head.note.n_descsz = head.header.e_entry - sizeof head;
    fwrite(cubin, cubin_size, 1, out);
    head.header.e_shoff = align(out);
    const Elf64_Shdr section = {.sh_type = SHT_NOTE,
                                .sh_offset = sizeof head.header,
                                .sh_size = head.header.e_entry - sizeof head.header};
    fwrite(&section, sizeof section, 1, out);
    fclose(out);
    memcpy(p->code, &head, sizeof head);
    return hipSuccess;
}

hip_result hiprtcVersion(int *major, int *minor)
{
    *major = 9;
    *minor = 0;
    return hipSuccess;
}

hip_result hiprtcCreateProgram(hiprtc_program *program, const char *source, const char *file,
                               int header_count, HIPRTC_TEXTS headers, HIPRTC_TEXTS header_names)
{
    FAIL_ON_DEMAND(OUT_OF_MEMORY);
    DEMAND(INTERNAL_ERROR, !fake_lacks_nvrtc);
    hiprtc_program p = *program = calloc(1, sizeof *p);
    DEMAND(OUT_OF_MEMORY, p);
    fake_objects++;
    return nvrtc.nvrtcCreateProgram(&p->program, source, file, header_count, headers, header_names);
}

hip_result hiprtcCompileProgram(hiprtc_program p, int count, HIPRTC_TEXTS options)
{
    FAIL_ON_DEMAND(OUT_OF_MEMORY);
    DEMAND(INVALID_OPTION, count > 0 && count + 3 < MAX_OPTIONS);
    DEMAND(INVALID_OPTION, strncmp(options[0], "--offload-arch=gfx", 18) == 0);
    int major = 0, minor = 0;
    cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
    cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0);
    char architecture[64];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=sm_%d%d", major, minor);
    const char *words[MAX_OPTIONS] = {architecture, "-default-device", "-minimal", "--no-cache"};
    const int own = nvrtc.version >= 1209 ? 4 : 2;
    memcpy(words + own, options + 1, (count - 1) * sizeof *words);
    hip_result result = nvrtc.nvrtcCompileProgram(p->program, own + count - 1, words);
    if (result != CUDA_SUCCESS)
        return result;
    size_t size = 0;
    nvrtc.nvrtcGetCUBINSize(p->program, &size);
    char *cubin = malloc(size);
    DEMAND(OUT_OF_MEMORY, cubin);
    nvrtc.nvrtcGetCUBIN(p->program, cubin);
    result = wrap(p, cubin, size);
    free(cubin);
    return result;
}

hip_result hiprtcGetProgramLogSize(hiprtc_program p, size_t *size)
{
    FAIL_ON_DEMAND(OUT_OF_MEMORY);
    return nvrtc.nvrtcGetProgramLogSize(p->program, size);
}

hip_result hiprtcGetProgramLog(hiprtc_program p, char *log)
{
    FAIL_ON_DEMAND(OUT_OF_MEMORY);
    return nvrtc.nvrtcGetProgramLog(p->program, log);
}

hip_result hiprtcGetCodeSize(hiprtc_program p, size_t *size)
{
    FAIL_ON_DEMAND(OUT_OF_MEMORY);
    *size = p->size;
    return hipSuccess;
}

hip_result hiprtcGetCode(hiprtc_program p, char *code)
{
    FAIL_ON_DEMAND(OUT_OF_MEMORY);
    memcpy(code, p->code, p->size);
    return hipSuccess;
}

hip_result hiprtcDestroyProgram(hiprtc_program *program)
{
    nvrtc.nvrtcDestroyProgram(&(*program)->program);
    free((*program)->code);
    free(*program);
    fake_objects--;
    return hipSuccess;
}
