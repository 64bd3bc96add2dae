/* Compiling, loading and launching. */
#include "driver/kernel.h"
#include "core/text.h"
#include "driver/fork.h"
#include "driver/opencl/internal.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    kernel base;
    cl_kernel handle;
    cl_uint parameter_count;
    pthread_mutex_t arguments; /* they are the cl_kernel's state until it is queued */
} opencl_kernel;

static status build(cl_program program, cl_device_id device, const char *options)
{
    const status result = OPENCL(clBuildProgram, program, 1, &device, options, NULL, NULL);
    if (result == dnnl_success)
        return result;
    size_t size = 0;
    opencl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        opencl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    error_set("%s:\n%s", error_message(), log ? log : "");
    free(log);
    return result;
}

/* A program has a place for each device of its context, and only ours was built. */
static status extract_binary(cl_program program, binary *out)
{
    size_t sizes[MAX_DEVICES] = {0};
    unsigned char *places[MAX_DEVICES] = {0};
    size_t used;
    TRY(OPENCL(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, &used));
    const size_t count = used / sizeof *sizes;
    size_t ours = 0;
    while (ours < count && sizes[ours] == 0)
        ours++;
    if (ours == count)
        return fail(dnnl_runtime_error, "the OpenCL compiler made no binary");
    places[ours] = malloc(sizes[ours]);
    if (!places[ours])
        return out_of_memory();
    const status result = OPENCL(clGetProgramInfo, program, CL_PROGRAM_BINARIES,
                                 count * sizeof *places, places, NULL);
    if (result == dnnl_success)
        *out = (binary){places[ours], sizes[ours]};
    else
        free(places[ours]);
    return result;
}

/* Asked for a binary, PoCL compiles each kernel once more, for a general group size that never
 * runs, and that takes most of the time. It has a disk cache of its own, which the source finds. So
 * there our binary is three strings: this mark, the options and the source. */
static const char source_mark[] = "anydnn source 1";

static status keep_source(const char *source, const char *options, binary *out)
{
    out->size = sizeof source_mark + strlen(options) + 1 + strlen(source) + 1;
    out->bytes = malloc(out->size);
    if (!out->bytes)
        return out_of_memory();
    stpcpy(stpcpy(stpcpy(out->bytes, source_mark) + 1, options) + 1, source);
    return dnnl_success;
}

static status build_source(context *c, const char *source, const char *options, cl_program *out)
{
    cl_int code;
    *out = opencl.clCreateProgramWithSource(c->handle, 1, &source, NULL, &code);
    TRY(opencl_status("clCreateProgramWithSource", code));
    return build(*out, opencl_device_of(c), options);
}

static status build_binary(context *c, binary code, cl_program *out)
{
    const char *start = code.bytes, *end = start + code.size;
    if (code.size > sizeof source_mark && memcmp(start, source_mark, sizeof source_mark) == 0 &&
        end[-1] == '\0') {
        const char *options = start + sizeof source_mark, *source = strchr(options, '\0') + 1;
        return build_source(c, source < end ? source : "", options, out);
    }
    cl_device_id device = opencl_device_of(c);
    const unsigned char *bytes = code.bytes;
    cl_int created;
    *out =
        opencl.clCreateProgramWithBinary(c->handle, 1, &device, &code.size, &bytes, NULL, &created);
    TRY(opencl_status("clCreateProgramWithBinary", created));
    return build(*out, device, "");
}

status opencl_compile(context *c, const char *source, const char *options, binary *out)
{
    opencl_begin_queries();
    const bool rounds_correctly = opencl_number(opencl_device_of(c), CL_DEVICE_SINGLE_FP_CONFIG) &
                                  CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    TRY(opencl_check_queries());
    /* Without -w, some compilers count their warnings on the standard error. */
    text all = {0};
    text_print(&all, "-w %s%s%s", rounds_correctly ? "-cl-fp32-correctly-rounded-divide-sqrt " : "",
               c->device.needs_wide_addresses ? "-cl-intel-greater-than-4GB-buffer-required " : "",
               options);
    cl_program program = NULL;
    status result = all.failed ? out_of_memory() : build_source(c, source, all.chars, &program);
    if (result == dnnl_success)
        result = strcasestr(c->device.compiler, "PoCL") ? keep_source(source, all.chars, out)
                                                        : extract_binary(program, out);
    text_free(&all);
    if (program)
        opencl.clReleaseProgram(program);
    return result;
}

static void destroy_kernel(void *self)
{
    opencl_kernel *k = self;
    if (k->handle && !gpus_are_abandoned())
        opencl.clReleaseKernel(k->handle);
    pthread_mutex_destroy(&k->arguments);
    release(k->base.context);
    free(k);
}

/* A launch would fail on these. NVIDIA's driver states less than it takes, and its compiler has
 * refused what does not fit. */
static status check_limits(const opencl_kernel *k, size_t largest_group)
{
    const device_info *d = &k->base.context->device;
    if (d->ptx_architecture)
        return dnnl_success;
    cl_ulong local_memory = 0;
    TRY(OPENCL(clGetKernelWorkGroupInfo, k->handle, opencl_device_of(k->base.context),
               CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_memory, &local_memory, NULL));
    if (local_memory > (cl_ulong)d->local_memory)
        return fail(dnnl_runtime_error,
                    "the kernel needs %" PRIu64 " bytes of local memory, and the device has %d",
                    (uint64_t)local_memory, d->local_memory);
    if ((size_t)k->base.max_group_size > largest_group)
        return fail(dnnl_runtime_error,
                    "the kernel needs groups of %d, and the device runs it in at most %zu",
                    k->base.max_group_size, largest_group);
    return dnnl_success;
}

static status find_entry(opencl_kernel *k, cl_program program, const char *entry)
{
    cl_device_id device = opencl_device_of(k->base.context);
    cl_int code;
    k->handle = opencl.clCreateKernel(program, entry, &code);
    if (code == CL_INVALID_KERNEL_NAME)
        return invalid("the program has no kernel named \"%s\"", entry);
    TRY(opencl_status("clCreateKernel", code));
    size_t largest;
    TRY(OPENCL(clGetKernelWorkGroupInfo, k->handle, device, CL_KERNEL_WORK_GROUP_SIZE,
               sizeof largest, &largest, NULL));
    size_t required[3] = {0};
    TRY(OPENCL(clGetKernelWorkGroupInfo, k->handle, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
               sizeof required, required, NULL));
    k->base.max_group_size = (int)(required[0] ? required[0] * required[1] * required[2] : largest);
    TRY(check_limits(k, largest));
    return OPENCL(clGetKernelInfo, k->handle, CL_KERNEL_NUM_ARGS, sizeof k->parameter_count,
                  &k->parameter_count, NULL);
}

static status load_function(void *self, binary code, const char *entry)
{
    opencl_kernel *k = self;
    pthread_mutex_init(&k->arguments, NULL);
    cl_program program = NULL;
    status result = build_binary(k->base.context, code, &program);
    if (result == dnnl_success)
        result = find_entry(k, program, entry);
    if (program)
        opencl.clReleaseProgram(program);
    return result;
}

status opencl_load_kernel(context *c, binary code, const char *entry, kernel **out)
{
    static const kernel_class class = {sizeof(opencl_kernel), load_function, destroy_kernel};
    return load_kernel(&class, c, code, entry, out);
}

static status set_argument(const opencl_kernel *k, int index, const kernel_argument *a)
{
    if (!a->buffer)
        return OPENCL(clSetKernelArg, k->handle, index, a->size, a->bytes);
    if (a->buffer->is_address)
        return OPENCL_USM(k->base.context, clSetKernelArgMemPointerINTEL, k->handle, index,
                          a->buffer->handle);
    return OPENCL(clSetKernelArg, k->handle, index, sizeof(cl_mem), &a->buffer->handle);
}

static status set_arguments(const opencl_kernel *k, const kernel_argument *arguments, int count)
{
    if ((cl_uint)count != k->parameter_count)
        return invalid("the kernel takes %u arguments, not %d", k->parameter_count, count);
    for (int i = 0; i < count; i++) {
        const status result = set_argument(k, i, &arguments[i]);
        if (result == dnnl_runtime_error)
            return invalid("argument %d does not suit the kernel: %s", i, error_message());
        TRY(result);
    }
    return dnnl_success;
}

status opencl_launch(const queue *q, const kernel *k, const launch_shape *shape,
                     const kernel_argument *arguments, int count)
{
    opencl_kernel *loaded = (opencl_kernel *)k;
    size_t global[3], local[3];
    for (int axis = 0; axis < 3; axis++) {
        local[axis] = shape->group_size[axis];
        global[axis] = local[axis] * shape->groups[axis];
    }
    TRY(opencl_keep_order(q));
    pthread_mutex_lock(&loaded->arguments);
    status result = set_arguments(loaded, arguments, count);
    if (result == dnnl_success)
        result = OPENCL(clEnqueueNDRangeKernel, q->handle, loaded->handle, 3, NULL, global, local,
                        0, NULL, NULL);
    pthread_mutex_unlock(&loaded->arguments);
    return result;
}
