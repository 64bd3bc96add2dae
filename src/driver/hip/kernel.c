/* Loading and launching. */
#include "driver/kernel.h"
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

static status load_function(void *self, binary code, const char *entry)
{
    hip_kernel *k = self;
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
    static const kernel_class class = {sizeof(hip_kernel), load_function, destroy_kernel};
    return load_kernel(&class, c, code, entry, out);
}

status hip_launch(const queue *q, const kernel *k, const launch_shape *shape,
                  const kernel_argument *arguments, int count)
{
    const hip_kernel *loaded = (const hip_kernel *)k;
    const int64_t *groups = shape->groups;
    const int *size = shape->group_size;
    if (!shape->has_generated_arguments && loaded->is_described)
        TRY(check_argument_sizes(arguments, count, loaded->description.parameter_sizes,
                                 loaded->description.parameter_count));
    /* The hardware counts work-items, not groups, and in 32 bits. */
    for (int axis = 0; axis < 3; axis++)
        if (groups[axis] > INT32_MAX || groups[axis] * size[axis] > UINT32_MAX)
            return invalid("%" PRId64 " groups of %d are too many work-items for one axis",
                           groups[axis], size[axis]);
    void *pointers[MAX_KERNEL_ARGUMENTS] = {0};
    point_to_arguments(arguments, count, pointers);

    ON_DEVICE(q->context);
    const status result =
        HIP(hipModuleLaunchKernel, loaded->function, groups[0], groups[1], groups[2], size[0],
            size[1], size[2], shape->dynamic_local_memory, q->handle, pointers, NULL);
    if (result != dnnl_success)
        error_set("%s, for %" PRId64 "x%" PRId64 "x%" PRId64 " groups of %dx%dx%d", error_message(),
                  groups[0], groups[1], groups[2], size[0], size[1], size[2]);
    return result;
}
