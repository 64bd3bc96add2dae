/* Loading and launching. */
#include "driver/kernel.h"
#include "driver/cuda/internal.h"
#include "driver/fork.h"

#include <stdlib.h>

enum { FIRST_WITH_PDL = 90, FIRST_WITH_CARVEOUT = 12060 };

typedef struct {
    kernel base;
    cuda_module module;
    cuda_function function;
} cuda_kernel;

static void destroy_kernel(void *self)
{
    cuda_kernel *k = self;
    if (k->module && !gpus_are_abandoned() && !cuda_was_reset(k->base.context)) {
        IN_CONTEXT_BESIDE_CAPTURES(k->base.context);
        cuda.cuModuleUnload(k->module);
    }
    release(k->base.context);
    free(k);
}

static status load_function(void *self, binary code, const char *entry)
{
    cuda_kernel *k = self;
    const context *c = k->base.context;
    TRY(cuda_check_not_reset(c));
    IN_CONTEXT_BESIDE_CAPTURES(c);
    TRY(cuda_status("cuCtxPushCurrent", scope.entering));
    cuda_module module;
    TRY(CUDA(cuModuleLoadData, &module, code.bytes));
    k->module = module;
    const cuda_result found = cuda.cuModuleGetFunction(&k->function, module, entry);
    if (found == CUDA_ERROR_NOT_FOUND)
        return invalid("the program has no kernel named \"%s\"", entry);
    TRY(cuda_status("cuModuleGetFunction", found));

    int declared;
    TRY(CUDA(cuFuncGetAttribute, &k->base.max_group_size, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
             k->function));
    TRY(CUDA(cuFuncGetAttribute, &declared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, k->function));

    return CUDA(cuFuncSetAttribute, k->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                c->device.dynamic_local_memory - declared);
}

status cuda_load_kernel(context *c, binary code, const char *entry, kernel **out)
{
    static const kernel_class class = {sizeof(cuda_kernel), load_function, destroy_kernel};
    return load_kernel(&class, c, code, entry, out);
}

/* The parameters can only be counted by asking for one too many, which debuggers report as an
 * error. */
static status check_arguments(const cuda_kernel *k, const kernel_argument *arguments, int count)
{
    int sizes[MAX_KERNEL_ARGUMENTS], taken = 0;
    for (size_t offset, size;
         cuda.cuFuncGetParamInfo(k->function, taken, &offset, &size) == CUDA_SUCCESS; taken++)
        if (taken < count)
            sizes[taken] = (int)size;
    return check_argument_sizes(arguments, count, sizes, taken);
}

status cuda_launch(const queue *q, const kernel *k, const launch_shape *shape,
                   const kernel_argument *arguments, int count)
{
    TRY(cuda_check_not_reset(k->context));
    const cuda_kernel *loaded = (const cuda_kernel *)k;
    void *pointers[MAX_KERNEL_ARGUMENTS];
    point_to_arguments(arguments, count, pointers);

    cuda_launch_attribute attributes[3];
    cuda_launch_config config = {
        .shared_bytes = shape->dynamic_local_memory, .stream = q->handle, .attributes = attributes};
    for (int axis = 0; axis < 3; axis++) {
        if (shape->groups[axis] > INT32_MAX)
            return invalid("%" PRId64 " groups are too many for one axis", shape->groups[axis]);
        config.grid[axis] = shape->groups[axis];
        config.block[axis] = shape->group_size[axis];
    }
    if (shape->cluster_size > 1)
        attributes[config.attribute_count++] = (cuda_launch_attribute){
            CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, {shape->cluster_size, 1, 1}};
    if (shape->waits_for_previous && q->context->device.ptx_architecture >= FIRST_WITH_PDL)
        attributes[config.attribute_count++] =
            (cuda_launch_attribute){CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
    if (shape->leaves_local_memory && cuda.version >= FIRST_WITH_CARVEOUT)
        attributes[config.attribute_count++] =
            (cuda_launch_attribute){CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                    {CU_SHAREDMEM_CARVEOUT_MAX_SHARED}};

    IN_CONTEXT(q->context);
    if (!shape->has_generated_arguments && cuda.cuFuncGetParamInfo)
        TRY(check_arguments(loaded, arguments, count));
    const status result = CUDA(cuLaunchKernelEx, (const struct CUlaunchConfig_st *)&config,
                               loaded->function, pointers, NULL);
    if (result != dnnl_success)
        error_set("%s, for %ux%ux%u groups of %ux%ux%u with %u bytes of shared memory",
                  error_message(), config.grid[0], config.grid[1], config.grid[2], config.block[0],
                  config.block[1], config.block[2], config.shared_bytes);
    return result;
}
