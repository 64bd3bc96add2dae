/* Holds each launch against its code object. A wrapped cubin then goes to CUDA, and real AMD code
 * goes nowhere. ANYDNN_MOCK_TRACE=1 prints the launches of that. */
#include "driver/hip/code_object.h"
#include "runtime.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

atomic_long fake_launches;
void (*fake_on_launch)(const unsigned groups[3], const unsigned size[3], void **arguments);

struct ihipModuleSymbol_t {
    hip_function next;
    int device;
    char name[128];
    kernel_description description;
    cuda_function function;
};

struct ihipModule_t {
    int device;
    cuda_module module;
    hip_function functions;
    size_t size;
    char image[];
};

hip_result hipModuleLoadData(hip_module *module, const void *image)
{
    HIP_MAY_FAIL();
    const Elf64_Ehdr *header = image;
    if (strncmp(image, ELFMAG, SELFMAG) != 0 || header->e_machine != EM_AMDGPU)
        return fake_result(INVALID_IMAGE);
    const size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    hip_module m = calloc(1, sizeof *m + size);
    if (!m)
        return fake_result(hipErrorOutOfMemory);
    *m = (struct ihipModule_t){fake_device(), .size = size};
    memcpy(m->image, image, size);
    ON_CARD();
    const hip_result result =
        WRAPS_CUBIN(header) ? cuModuleLoadData(&m->module, (const char *)image + header->e_entry)
                            : hipSuccess;
    if (result == hipSuccess)
        *module = m;
    else
        free(m);
    return counted(1, result);
}

hip_result hipModuleUnload(hip_module module)
{
    ON_CARD();
    const hip_result result = module->module ? cuModuleUnload(module->module) : hipSuccess;
    while (module->functions) {
        hip_function f = module->functions;
        module->functions = f->next;
        free(f);
    }
    free(module);
    return counted(-1, result);
}

hip_result hipModuleGetFunction(hip_function *function, hip_module module, const char *name)
{
    HIP_MAY_FAIL();
    HIP_NEEDS(module->device == fake_device());
    hip_function f = *function = calloc(1, sizeof *f);
    if (!f)
        return fake_result(hipErrorOutOfMemory);
    *f = (struct ihipModuleSymbol_t){module->functions, module->device};
    module->functions = f;
    snprintf(f->name, sizeof f->name, "%s", name);
    if (!describe_kernel((binary){module->image, module->size}, name, &f->description))
        return fake_result(hipErrorNotFound);
    ON_CARD();
    return module->module ? fake_result(cuModuleGetFunction(&f->function, module->module, name))
                          : hipSuccess;
}

hip_result hipFuncGetAttribute(int *value, hip_enum which, hip_function f)
{
    HIP_MAY_FAIL();
    HIP_NEEDS(which == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK && f->device == fake_device());
    *value = f->description.max_group_size;
    return hipSuccess;
}

hip_result hipModuleLaunchKernel(hip_function f, unsigned groups_x, unsigned groups_y,
                                 unsigned groups_z, unsigned size_x, unsigned size_y,
                                 unsigned size_z, unsigned shared_bytes, hip_stream stream,
                                 void **arguments, void **extra)
{
    HIP_MAY_FAIL();
    const kernel_description *d = &f->description;
    const cuda_launch_config config = {{groups_x, groups_y, groups_z},
                                       {size_x, size_y, size_z},
                                       shared_bytes,
                                       fake_cuda_stream(stream)};
    if (!f->function && getenv("ANYDNN_MOCK_TRACE"))
        fprintf(stderr,
                "%s: %ux%ux%u groups of %ux%ux%u, %d+%u shared, %d registers, %d on stack\n",
                f->name, groups_x, groups_y, groups_z, size_x, size_y, size_z, d->local_memory,
                shared_bytes, d->registers, d->private_memory);
    HIP_NEEDS(f->device == fake_device() && fake_reaches(stream) && !extra);
    HIP_NEEDS(groups_x > 0 && groups_y > 0 && groups_z > 0 && size_x * size_y * size_z > 0);
    HIP_NEEDS(groups_x <= INT32_MAX && groups_y <= UINT16_MAX && groups_z <= UINT16_MAX);
    DEMAND(fake_result(INVALID_CONFIGURATION), (uint64_t)groups_x * size_x <= UINT32_MAX);
    HIP_NEEDS(size_x * size_y * size_z <= (unsigned)d->max_group_size);
    HIP_NEEDS(d->local_memory + shared_bytes <= (unsigned)local_memory_limit());
    for (int i = 0; i < d->parameter_count; i++)
        HIP_NEEDS(arguments[i]);
    fake_launches++;
    if (fake_on_launch)
        fake_on_launch(config.grid, config.block, arguments);
    if (!f->function)
        return hipSuccess;
    ON_CARD();
    return fake_result(
        cuLaunchKernelEx((const struct CUlaunchConfig_st *)&config, f->function, arguments, NULL));
}
