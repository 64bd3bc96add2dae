/* An OpenCL layer, for OPENCL_LAYERS, that passes a processor off as the GPU that ANYDNN_MOCK_CHIP
 * names. It puts software versions of that chip's matrix instructions before the sources.
 *
 * ANYDNN_MOCK_FAULT spoils the chip: `layout` swaps two rows of the sums, `missing` leaves the
 * instructions out, and `blocks` swaps the lanes of block reads. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include "emulation_sources.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

#define AMD "cl_khr_fp64 cl_khr_fp16 cl_khr_subgroups cl_amd_device_attribute_query"
#define INTEL                                                                          \
    "cl_khr_fp16 cl_intel_subgroups cl_intel_subgroups_short cl_intel_subgroups_char " \
    "cl_intel_required_subgroup_size cl_intel_device_attribute_query"
#define INTEL_XMX INTEL " cl_intel_subgroup_matrix_multiply_accumulate"

typedef struct {
    const char *name, *extensions;
    const char *emulation;
    size_t lanes;       /* of a wave, or of the smallest sub-group */
    cl_uint ip_version; /* Intel's */
} chip;

static const chip chips[] = {
    {"gfx90a", AMD, source_amd_instructions_cl, 64},
    {"gfx942", AMD, source_amd_instructions_cl, 64},
    {"gfx1030", AMD, "", 32},
    {"gfx1100", AMD, source_amd_instructions_cl, 32},
    {"gfx1201", AMD, source_amd_instructions_cl, 32},
    {"tgllp", INTEL, "", 8, 0x03000000},
    {"dg2", INTEL_XMX, source_intel_instructions_cl, 8, 0x030dc008},
    {"pvc", INTEL_XMX " cl_khr_fp64", source_intel_instructions_cl, 16, 0x030f0007},
};

static const chip *claimed;
static const char *fault;
static cl_icd_dispatch real, ours;

typedef struct {
    size_t capacity;
    void *value;
    size_t *size;
} question;

static cl_int answer(question q, const void *value, size_t size)
{
    if (q.value && q.capacity < size)
        return CL_INVALID_VALUE;
    if (q.value)
        memcpy(q.value, value, size);
    if (q.size)
        *q.size = size;
    return CL_SUCCESS;
}

#define NUMBER(type, number) answer(q, &(type){number}, sizeof(type))
#define TEXT(chars) answer(q, chars, strlen(chars) + 1)

static cl_int get_device_info(cl_device_id device, cl_device_info what, size_t capacity,
                              void *value, size_t *size)
{
    static const size_t sub_group_sizes[] = {8, 16, 32};
    const question q = {capacity, value, size};
    const size_t first = claimed->lanes == 16;
    switch (what) {
    case CL_DEVICE_TYPE:
        return NUMBER(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_NAME:
    case CL_DEVICE_BOARD_NAME_AMD:
        return TEXT(claimed->name);
    case CL_DEVICE_EXTENSIONS:
        return TEXT(claimed->extensions);
    case CL_DRIVER_VERSION:
        return TEXT(*fault ? fault : "emulated");
    case CL_DEVICE_VENDOR_ID:
        return NUMBER(cl_uint, claimed->ip_version ? 0x8086 : 0x1002);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return NUMBER(cl_uint, claimed->ip_version ? 64 : 8);
    case CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL:
        return NUMBER(cl_uint, 8);
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return NUMBER(cl_ulong, 65536);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return NUMBER(size_t, claimed->ip_version ? 512 : 256);
    case CL_DEVICE_WAVEFRONT_WIDTH_AMD:
        return NUMBER(cl_uint, claimed->lanes);
    case CL_DEVICE_IP_VERSION_INTEL:
        return NUMBER(cl_uint, claimed->ip_version);
    case CL_DEVICE_SUB_GROUP_SIZES_INTEL:
        return answer(q, sub_group_sizes + first, sizeof sub_group_sizes - first * sizeof(size_t));
    default:
        return real.clGetDeviceInfo(device, what, capacity, value, size);
    }
}

/* An embedded file's name stands for a line that includes it, but the compiler needs its text. */
static const char *text_of(const char *source)
{
    if (!*source)
        return source;
    const embedded_file *file = embedded_files;
    while (file->line != source)
        file++;
    return file->text;
}

/* The library passes one string, ended by a zero. */
static cl_program create_program(cl_context context, cl_uint count, const char **strings,
                                 const size_t *lengths, cl_int *code)
{
    if (count != 1 || lengths)
        return real.clCreateProgramWithSource(context, count, strings, lengths, code);
    const bool emulates =
        strstr(*strings, "ENTRY matrix_contract") && strcmp(fault, "missing") != 0;
    char settings[128];
    snprintf(settings, sizeof settings,
             "#define MOCK_LANES %zu\n#define MOCK_%s 1\n#define MOCK_WRONG_LAYOUT %d\n",
             claimed->lanes, claimed->name, strcmp(fault, "layout") == 0);
    const char *parts[] = {settings, text_of(emulates ? source_sub_group_emulation_cl : ""),
                           text_of(emulates ? claimed->emulation : ""),
                           text_of(strcmp(fault, "blocks") == 0 ? source_wrong_blocks_cl : ""),
                           *strings};
    return real.clCreateProgramWithSource(context, LENGTH(parts), parts, NULL, code);
}

/* The real runtime refuses the options that only a GPU's compiler knows. */
static void take_option(char *options, const char *option)
{
    char *found = strstr(options, option);
    if (found)
        memset(found, ' ', strlen(option));
}

/* A processor has no large registers, and refuses to be asked for them. To optimise an emulated
 * wave would take it a minute for each kernel. */
static cl_int build_program(cl_program program, cl_uint count, const cl_device_id *devices,
                            const char *options, void (*notify)(cl_program, void *), void *data)
{
    char rest[1024];
    snprintf(rest, sizeof rest, "-cl-opt-disable %s", options ? options : "");
    if (claimed->emulation == source_intel_instructions_cl)
        take_option(rest, "-cl-intel-256-GRF-per-thread");
    take_option(rest, "-cl-intel-greater-than-4GB-buffer-required");
    return real.clBuildProgram(program, count, devices, rest, notify, data);
}

cl_int clGetLayerInfo(cl_layer_info what, size_t capacity, void *value, size_t *size)
{
    const question q = {capacity, value, size};
    return what == CL_LAYER_API_VERSION ? NUMBER(cl_layer_api_version, CL_LAYER_API_VERSION_100)
                                        : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *next, cl_uint *own_count,
                   const cl_icd_dispatch **own)
{
    const char *name = getenv("ANYDNN_MOCK_CHIP");
    for (size_t i = 0; name && i < LENGTH(chips); i++)
        if (strcmp(name, chips[i].name) == 0)
            claimed = &chips[i];
    if (!claimed)
        return CL_INVALID_VALUE;
    fault = getenv("ANYDNN_MOCK_FAULT");
    fault = fault ? fault : "";
    const size_t size = count * sizeof(void *) < sizeof real ? count * sizeof(void *) : sizeof real;
    memcpy(&real, next, size);
    ours = real;
    ours.clGetDeviceInfo = get_device_info;
    ours.clCreateProgramWithSource = create_program;
    ours.clBuildProgram = build_program;
    *own_count = size / sizeof(void *);
    *own = &ours;
    return CL_SUCCESS;
}
