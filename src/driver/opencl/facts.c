/* What an OpenCL device can do, from the standard queries and its vendor's. */
#include "core/cache.h"
#include "core/integers.h"
#include "driver/amd.h"
#include "driver/intel.h"
#include "driver/nvidia.h"
#include "driver/opencl/internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INTEL_PCI_ID = 0x8086 };

/* Each query's answer has its own width, and must be asked for at that width. */
uint64_t opencl_number(cl_device_id device, cl_device_info what)
{
    size_t size = 0;
    uint64_t wide = 0;
    uint32_t narrow = 0;
    opencl.clGetDeviceInfo(device, what, 0, NULL, &size);
    if (size == sizeof wide)
        opencl.clGetDeviceInfo(device, what, size, &wide, NULL);
    else if (size == sizeof narrow)
        opencl.clGetDeviceInfo(device, what, size, &narrow, NULL);
    return wide | narrow;
}

/* Cuts a text that does not fit. */
static void read_text(cl_device_id device, cl_device_info what, char *out, size_t capacity)
{
    size_t size = 0;
    opencl.clGetDeviceInfo(device, what, 0, NULL, &size);
    char *whole = calloc(size + 1, 1);
    if (whole && opencl.clGetDeviceInfo(device, what, size, whole, NULL) == CL_SUCCESS)
        snprintf(out, capacity, "%s", whole);
    if (!whole)
        opencl_spoil_queries();
    free(whole);
}

cl_platform_id opencl_platform(cl_device_id device)
{
    cl_platform_id platform = NULL;
    opencl.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    return platform;
}

cl_device_id opencl_parent(cl_device_id device)
{
    cl_device_id parent = NULL;
    opencl.clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &parent, NULL);
    return parent;
}

cl_device_id opencl_root(cl_device_id device)
{
    while (opencl_parent(device))
        device = opencl_parent(device);
    return device;
}

bool opencl_is_cpu(cl_device_id device)
{
    const cl_device_type type = opencl_number(device, CL_DEVICE_TYPE);
    return (type & CL_DEVICE_TYPE_CPU) && !(type & CL_DEVICE_TYPE_GPU);
}

bool opencl_has_extension(const device_info *device, const char *name)
{
    const size_t length = strlen(name);
    for (const char *at = device->extensions; (at = strstr(at, name)); at += length)
        if (at[length] == ' ' || at[length] == '\0')
            return true;
    return false;
}

static void read_intel_facts(cl_device_id device, device_info *d)
{
    size_t sizes[16] = {0};
    if (opencl_has_extension(d, "cl_intel_required_subgroup_size"))
        opencl.clGetDeviceInfo(device, CL_DEVICE_SUB_GROUP_SIZES_INTEL, sizeof sizes, sizes, NULL);
    for (int i = 0; i < COUNT(sizes); i++)
        d->sub_group_sizes |= (int)sizes[i];
    if (opencl_has_extension(d, "cl_intel_subgroups") &&
        opencl_has_extension(d, "cl_intel_subgroups_short") &&
        opencl_has_extension(d, "cl_intel_subgroups_char"))
        d->block_read_sizes = d->sub_group_sizes;
    if (opencl_has_extension(d, "cl_intel_unified_shared_memory"))
        d->reaches_system_memory |=
            opencl_number(device, CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL) != 0;

    if (d->is_cpu || opencl_number(device, CL_DEVICE_VENDOR_ID) != INTEL_PCI_ID)
        return;
    d->needs_wide_addresses = d->memory > INT64_C(1) << 32;
    d->has_matrix_units = opencl_has_extension(d, "cl_intel_subgroup_matrix_multiply_accumulate");
    describe_intel(d, opencl_number(device, CL_DEVICE_IP_VERSION_INTEL));
    /* The driver counts vector engines, but a work-group has a whole Xe-core of them. */
    const int64_t engines = (int64_t)opencl_number(device, CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL);
    d->compute_units = (int)ceil_div(d->compute_units, max64(engines, 1));
}

static void read_amd_facts(cl_device_id device, device_info *d)
{
    describe_amd(d, d->name); /* which is "gfx90a:sramecc+:xnack-" */
    read_text(device, CL_DEVICE_BOARD_NAME_AMD, d->name, sizeof d->name);
    d->sub_group_sizes = (int)opencl_number(device, CL_DEVICE_WAVEFRONT_WIDTH_AMD);
}

static void read_vendor_facts(cl_device_id device, device_info *d)
{
    read_intel_facts(device, d);
    if (opencl_has_extension(d, "cl_nv_device_attribute_query"))
        describe_nvidia(d, (int)opencl_number(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV),
                        (int)opencl_number(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
    if (opencl_has_extension(d, "cl_amd_device_attribute_query") && !d->is_cpu)
        read_amd_facts(device, d);
}

static void detect(cl_device_id device, device_info *d)
{
    read_text(device, CL_DEVICE_NAME, d->name, sizeof d->name);
    read_text(device, CL_DEVICE_VENDOR, d->vendor, sizeof d->vendor);
    read_text(device, CL_DRIVER_VERSION, d->driver_version, sizeof d->driver_version);
    read_text(device, CL_DEVICE_VERSION, d->compiler, sizeof d->compiler);
    read_text(device, CL_DEVICE_EXTENSIONS, d->extensions, sizeof d->extensions);
    d->language = LANGUAGE_OPENCL;
    d->is_cpu = opencl_is_cpu(device);
    d->compute_units = (int)opencl_number(device, CL_DEVICE_MAX_COMPUTE_UNITS);
    d->memory = (int64_t)opencl_number(device, CL_DEVICE_GLOBAL_MEM_SIZE);
    d->largest_allocation = (int64_t)opencl_number(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    d->last_level_cache = (int64_t)opencl_number(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    d->max_group_size = (int)opencl_number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    d->max_argument_bytes = min64(opencl_number(device, CL_DEVICE_MAX_PARAMETER_SIZE), 4096);
    d->local_memory = min64(opencl_number(device, CL_DEVICE_LOCAL_MEM_SIZE), INT32_MAX);
    /* OpenCL 2 has them without a query. */
    d->has_non_uniform_groups = strncmp(d->compiler, "OpenCL 2.", strlen("OpenCL 2.")) == 0 ||
                                opencl_number(device, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT);
    d->reaches_system_memory =
        opencl_number(device, CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
    d->has_f64 = opencl_has_extension(d, "cl_khr_fp64");
    d->accumulates_in_f16 = opencl_has_extension(d, "cl_khr_fp16");
    read_vendor_facts(device, d);
}

void opencl_read_facts(cl_device_id device, device_info *out)
{
    static cache known = {.capacity = MAX_DEVICES};
    /* Sub-devices differ in their share of the device. Handles get reused, so they are not in the
     * key. */
    const digest key = {(uintptr_t)opencl_root(device),
                        opencl_number(device, CL_DEVICE_MAX_COMPUTE_UNITS)};
    struct {
        shared counted;
        device_info facts;
    } *entry = cache_find(&known, key);
    if (entry) {
        *out = entry->facts;
    } else {
        detect(device, out);
        entry = opencl_check_queries() == dnnl_success ? malloc(sizeof *entry) : NULL;
        if (!entry)
            return;
        shared_init(&entry->counted, free);
        entry->facts = *out;
        release(cache_add(&known, key, entry, 0));
    }
    release(entry);
}

status opencl_identify(cl_device_id device, digest *out)
{
    TRY(opencl_load());
    opencl_begin_queries();
    const bool has_platform = opencl_platform(device);
    TRY(opencl_check_queries());
    if (!has_platform)
        return invalid("%p is no OpenCL device", (void *)device);
    const cl_device_info texts[] = {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION};
    *out = (digest){sizeof(device_info)};
    digest_add_text(out, ANYDNN_VERSION);
    for (int i = 0; i < COUNT(texts); i++) {
        char chars[256] = "";
        read_text(device, texts[i], chars, sizeof chars);
        digest_add_text(out, chars);
    }
    /* Not its memory: some runtimes report a different amount to each process. */
    const uint64_t units = opencl_number(device, CL_DEVICE_MAX_COMPUTE_UNITS);
    digest_add(out, &units, sizeof units);
    return opencl_check_queries();
}
