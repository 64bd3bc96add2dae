/* Reads each kernel's limits from its cubin, and holds launches against them. */
#include "mock.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FUNCTIONS = 32, MAX_PARAMETERS = 128, REGISTER_FILE = 64 << 10, WARP = 32 };
enum { DEFAULT_SHARED = 48 << 10, RESERVED_SHARED = 1 << 10, HOPPER = 90 };

/* The .nv.info sections are lists of these. Only a sized one has a body, of `value` bytes. */
typedef struct {
    uint8_t format, kind;
    uint16_t value;
    uint32_t body[];
} note;
enum { SIZED = 4, MAX_THREADS = 0x05, FRAME_BYTES = 0x11, PARAMETER = 0x17, REGISTERS = 0x2f };

struct CUfunc_st {
    char name[128];
    int max_threads, registers, frame_bytes, static_shared, max_dynamic_shared;
    long resets; /* when it was loaded */
    size_t parameter_count, offsets[MAX_PARAMETERS], sizes[MAX_PARAMETERS];
};

struct CUmod_st {
    int count;
    struct CUfunc_st functions[MAX_FUNCTIONS];
};

typedef struct {
    const char *bytes;
    const Elf64_Ehdr *header;
    const Elf64_Shdr *sections;
} cubin;

static const char *string_at(cubin c, int table, size_t offset)
{
    return c.bytes + c.sections[table].sh_offset + offset;
}

static const Elf64_Shdr *section(cubin c, const char *prefix, const char *name)
{
    for (int i = 0; i < c.header->e_shnum; i++) {
        const char *title = string_at(c, c.header->e_shstrndx, c.sections[i].sh_name);
        if (!strncmp(title, prefix, strlen(prefix)) && !strcmp(title + strlen(prefix), name))
            return &c.sections[i];
    }
    return NULL;
}

static void read_notes(cubin c, const Elf64_Shdr *notes, uint32_t symbol, cuda_function f)
{
    for (size_t at = 0; notes && at < notes->sh_size;) {
        const note *n = (const note *)(c.bytes + notes->sh_offset + at);
        at += sizeof *n + (n->format == SIZED ? n->value : 0);
        if (n->kind == MAX_THREADS)
            f->max_threads = (int)(n->body[0] * n->body[1] * n->body[2]);
        if (n->kind == REGISTERS && n->body[0] == symbol)
            f->registers = (int)n->body[1];
        if (n->kind == FRAME_BYTES && n->body[0] == symbol)
            f->frame_bytes = (int)n->body[1];
        if (n->kind == PARAMETER && (n->body[1] & 0xffff) < MAX_PARAMETERS) {
            f->offsets[n->body[1] & 0xffff] = n->body[1] >> 16;
            f->sizes[n->body[1] & 0xffff] = n->body[2] >> 18;
            f->parameter_count++;
        }
    }
}

static void read_function(cubin c, uint32_t symbol, const char *name, cuda_function f)
{
    *f = (struct CUfunc_st){.max_threads = 1024, .registers = 1, .resets = mock_resets};
    snprintf(f->name, sizeof f->name, "%s", name);
    read_notes(c, section(c, ".nv.info", ""), symbol, f);
    read_notes(c, section(c, ".nv.info.", name), symbol, f);
    const Elf64_Shdr *shared = section(c, ".nv.shared.", name);
    f->static_shared = shared ? (int)shared->sh_size : 0;
    if (mock_card()->architecture >= HOPPER && f->static_shared >= RESERVED_SHARED)
        f->static_shared -= RESERVED_SHARED;
    f->max_dynamic_shared = DEFAULT_SHARED - f->static_shared;
    /* Each quarter of a multiprocessor holds whole warps, whose registers come in eights. */
    const int fitting = REGISTER_FILE / 4 / (WARP * ((f->registers + 7) / 8 * 8)) * 4 * WARP;
    f->max_threads = fitting < f->max_threads ? fitting : f->max_threads;
}

static atomic_long modules;

long mock_module_count(void)
{
    return modules;
}

static cuda_module new_module(void)
{
    cuda_module m = calloc(1, sizeof *m);
    modules += m != NULL;
    mock_objects += m != NULL;
    return m;
}

/* PTX has no registers yet, so this takes only the kernels' names. */
static cuda_result load_ptx(cuda_module *module, const char *ptx)
{
    int target;
    NEED_OR(INVALID_IMAGE, strstr(ptx, ".target") &&
                               sscanf(strstr(ptx, ".target"), ".target sm_%d", &target) == 1);
    NEED_OR(INVALID_IMAGE, target <= mock_card()->architecture);
    cuda_module m = *module = new_module();
    while (m && m->count < MAX_FUNCTIONS && (ptx = strstr(ptx + 1, ".entry "))) {
        cuda_function f = &m->functions[m->count++];
        *f = (struct CUfunc_st){
            .max_threads = 1024, .max_dynamic_shared = DEFAULT_SHARED, .resets = mock_resets};
        sscanf(ptx, ".entry %127[^(]", f->name);
    }
    return m ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

cuda_result cuModuleLoadData(cuda_module *module, const void *image)
{
    MAY_FAIL();
    NEED_TO_BLOCK();
    if (strncmp(image, "//", 2) == 0)
        return load_ptx(module, image);
    NEED_OR(INVALID_IMAGE, strncmp(image, ELFMAG, SELFMAG) == 0);
    cubin c = {image, image};
    c.sections = (const Elf64_Shdr *)(c.bytes + c.header->e_shoff);
    const Elf64_Shdr *table = section(c, ".symtab", "");
    NEED_OR(INVALID_IMAGE, table);
    cuda_module m = *module = new_module();
    if (!m)
        return CUDA_ERROR_OUT_OF_MEMORY;
    const Elf64_Sym *symbols = (const Elf64_Sym *)(c.bytes + table->sh_offset);
    for (uint32_t i = 0; i < table->sh_size / sizeof *symbols && m->count < MAX_FUNCTIONS; i++)
        if (symbols[i].st_info == ELF64_ST_INFO(STB_GLOBAL, STT_FUNC))
            read_function(c, i, string_at(c, (int)table->sh_link, symbols[i].st_name),
                          &m->functions[m->count++]);
    return CUDA_SUCCESS;
}

cuda_result cuModuleUnload(cuda_module module)
{
    NEED_TO_BLOCK();
    NEED(module->count == 0 || module->functions[0].resets == mock_resets);
    mock_objects--;
    free(module);
    return CUDA_SUCCESS;
}

cuda_result cuModuleGetFunction(cuda_function *function, cuda_module module, const char *name)
{
    MAY_FAIL();
    const char *refused = mock_refused_kernels;
    if (refused && strncmp(name, refused, strlen(refused)) == 0)
        return INVALID_IMAGE;
    for (int i = 0; i < module->count; i++) {
        *function = &module->functions[i];
        if (strcmp((*function)->name, name) == 0)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

cuda_result cuFuncGetAttribute(int *value, cuda_enum which, cuda_function f)
{
    MAY_FAIL();
    NEED(which <= CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    *value = which == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES ? f->static_shared : f->max_threads;
    return CUDA_SUCCESS;
}

cuda_result cuFuncSetAttribute(cuda_function f, cuda_enum which, int value)
{
    MAY_FAIL();
    NEED(which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    NEED(value >= 0 && f->static_shared + value <= mock_card()->shared_memory);
    f->max_dynamic_shared = value;
    return CUDA_SUCCESS;
}

cuda_result cuFuncGetParamInfo(cuda_function f, size_t index, size_t *offset, size_t *size)
{
    if (index >= f->parameter_count)
        return CUDA_ERROR_INVALID_VALUE;
    *offset = f->offsets[index];
    *size = f->sizes[index];
    return CUDA_SUCCESS;
}

static cuda_result check_attribute(const cuda_launch_attribute *a, const unsigned grid[3])
{
    NEED(mock_card()->architecture >= HOPPER);
    if (a->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION ||
        a->id == CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        return CUDA_SUCCESS;
    NEED(a->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
    const unsigned *cluster = a->value;
    NEED(cluster[0] * cluster[1] * cluster[2] <= 8);
    for (int axis = 0; axis < 3; axis++)
        NEED(cluster[axis] > 0 && grid[axis] % cluster[axis] == 0);
    return CUDA_SUCCESS;
}

cuda_result cuLaunchKernelEx(const struct CUlaunchConfig_st *opaque, cuda_function f,
                             void **parameters, void **extra)
{
    MAY_FAIL();
    const cuda_launch_config *config = (const cuda_launch_config *)opaque;
    const unsigned *grid = config->grid, *block = config->block;
    if (getenv("ANYDNN_MOCK_TRACE"))
        fprintf(stderr,
                "%s: %ux%ux%u groups of %ux%ux%u, %d+%u shared, %d registers, %d on stack\n",
                f->name, grid[0], grid[1], grid[2], block[0], block[1], block[2], f->static_shared,
                config->shared_bytes, f->registers, f->frame_bytes);
    NEED_CONTEXT();
    NEED(!extra && f->resets == mock_resets);
    NEED(grid[0] > 0 && grid[1] > 0 && grid[2] > 0);
    NEED(grid[0] <= INT32_MAX && grid[1] <= UINT16_MAX && grid[2] <= UINT16_MAX);
    NEED(block[0] > 0 && block[1] > 0 && block[2] > 0 && block[2] <= 64);
    NEED((uint64_t)block[0] * block[1] * block[2] <= (uint64_t)f->max_threads);
    NEED(config->shared_bytes <= (unsigned)f->max_dynamic_shared);
    for (size_t i = 0; i < f->parameter_count; i++)
        NEED(parameters[i]);
    for (unsigned i = 0; i < config->attribute_count; i++)
        NEED(check_attribute(&config->attributes[i], grid) == CUDA_SUCCESS);
    mock_enqueue(config->stream);
    return CUDA_SUCCESS;
}
