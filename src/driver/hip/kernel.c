/* Loading and launching. */
#include "driver/fork.h"
#include "driver/hip/code_object.h"
#include "driver/hip/internal.h"

#include <stdlib.h>

typedef struct {
    kernel base;
    hip_module module;
    hip_function function;
    bool is_described;
    kernel_description description;
} hip_kernel;

static void destroy_kernel(void *self)
{
    hip_kernel *k = self;
    if (k->module && !gpus_are_abandoned()) {
        WHILE_FREEING(k->base.context);
        hip.hipModuleUnload(k->module);
    }
    release(k->base.context);
    free(k);
}

static status load_function(hip_kernel *k, binary code, const char *entry)
{
    /* HIP is not told the size, and reads as far as the header says. */
    if (is_cut_short(code))
        return fail(dnnl_runtime_error, "%zu bytes are no whole code object", code.size);
    ON_DEVICE_BESIDE_CAPTURES(k->base.context);
    hip_module module;
    TRY(HIP(hipModuleLoadData, &module, code.bytes));
    k->module = module;
    const hip_result found = hip.hipModuleGetFunction(&k->function, module, entry);
    const status result = hip_status("hipModuleGetFunction", found);
    if (found == hipErrorNotFound)
        return invalid("the program has no kernel named \"%s\"", entry);
    TRY(result);
    k->is_described = describe_kernel(code, entry, &k->description);
    return HIP(hipFuncGetAttribute, &k->base.max_group_size,
               HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, k->function);
}

status hip_load_kernel(context *c, binary code, const char *entry, kernel **out)
{
    hip_kernel *k = calloc(1, sizeof *k);
    if (!k)
        return out_of_memory();
    shared_init(&k->base.counted, destroy_kernel);
    k->base.context = retain(c);
    const status result = load_function(k, code, entry);
    if (result == dnnl_success)
        *out = &k->base;
    else
        release(k);
    return result;
}

/* A launch gives HIP bare pointers, so wrong sizes would have it read past them. */
static status check_arguments(const kernel_description *d, const kernel_argument *arguments,
                              int count)
{
    if (count != d->parameter_count)
        return invalid("the kernel takes %d arguments, not %d", d->parameter_count, count);
    for (int i = 0; i < count; i++) {
        const size_t given = arguments[i].buffer ? sizeof(void *) : arguments[i].size;
        if (given != (size_t)d->parameter_sizes[i])
            return invalid("argument %d has %zu bytes, and the kernel takes %d", i, given,
                           d->parameter_sizes[i]);
    }
    return dnnl_success;
}

status hip_launch(const queue *q, const kernel *k, const launch_shape *shape,
                  const kernel_argument *arguments, int count)
{
    const hip_kernel *loaded = (const hip_kernel *)k;
    const int64_t *groups = shape->groups;
    const int *size = shape->group_size;
    if (!shape->has_generated_arguments && loaded->is_described)
        TRY(check_arguments(&loaded->description, arguments, count));
    /* The hardware counts work-items, not groups, and in 32 bits. */
    for (int axis = 0; axis < 3; axis++)
        if (groups[axis] > INT32_MAX || groups[axis] * size[axis] > UINT32_MAX)
            return invalid("%" PRId64 " groups of %d are too many work-items for one axis",
                           groups[axis], size[axis]);
    void *pointers[MAX_KERNEL_ARGUMENTS] = {0};
    for (int i = 0; i < count; i++)
        pointers[i] =
            (void *)(arguments[i].buffer ? &arguments[i].buffer->handle : arguments[i].bytes);

    ON_DEVICE(q->context);
    const status result =
        HIP(hipModuleLaunchKernel, loaded->function, groups[0], groups[1], groups[2], size[0],
            size[1], size[2], shape->dynamic_local_memory, q->handle, pointers, NULL);
    if (result != dnnl_success)
        error_set("%s, for %" PRId64 "x%" PRId64 "x%" PRId64 " groups of %dx%dx%d", error_message(),
                  groups[0], groups[1], groups[2], size[0], size[1], size[2]);
    return result;
}
