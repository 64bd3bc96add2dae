#include "anydnn/anydnn_kernel.h"
#include "core/blob.h"
#include "core/thread_state.h"
#include "runtime/user_kernel.h"

#include <stdlib.h>
#include <string.h>

dnnl_status_t anydnn_source_create(anydnn_source_t *source, anydnn_language_t language,
                                   const char *code)
{
    REQUIRE(source);
    REQUIRE(code);
    static const kernel_language languages[] = {[anydnn_language_portable] = LANGUAGE_NONE,
                                                [anydnn_language_opencl] = LANGUAGE_OPENCL,
                                                [anydnn_language_cuda] = LANGUAGE_CUDA,
                                                [anydnn_language_hip] = LANGUAGE_HIP};
    if (language < anydnn_language_portable || language > anydnn_language_hip)
        return invalid("%d is no language", (int)language);
    *source = malloc(sizeof **source);
    if (!*source)
        return out_of_memory();
    user_source_init(*source, languages[language], code);
    return dnnl_success;
}

dnnl_status_t anydnn_source_define_int(anydnn_source_t source, const char *name, int64_t value)
{
    REQUIRE(source);
    REQUIRE(name);
    return user_source_define_int(source, name, value);
}

dnnl_status_t anydnn_source_define_float(anydnn_source_t source, const char *name, float value)
{
    IN_DEFAULT_THREAD_STATE;
    REQUIRE(source);
    REQUIRE(name);
    return user_source_define_float(source, name, value);
}

dnnl_status_t anydnn_source_define_type(anydnn_source_t source, const char *name,
                                        dnnl_data_type_t type)
{
    REQUIRE(source);
    REQUIRE(name);
    return user_source_define_type(source, name, type);
}

dnnl_status_t anydnn_source_add_options(anydnn_source_t source, const char *options)
{
    REQUIRE(source);
    REQUIRE(options);
    text_print(&source->options, " %s", options);
    return dnnl_success;
}

dnnl_status_t anydnn_source_destroy(anydnn_source_t source)
{
    if (source)
        user_source_free(source);
    free(source);
    return dnnl_success;
}

dnnl_status_t anydnn_kernel_create(anydnn_kernel_t *kernel, dnnl_engine_t engine,
                                   const_anydnn_source_t source, const char *name)
{
    return anydnn_kernel_create_bundle(kernel, engine, source, 1, &name);
}

dnnl_status_t anydnn_kernel_create_bundle(anydnn_kernel_t *kernels, dnnl_engine_t engine,
                                          const_anydnn_source_t source, int count,
                                          const char *const *names)
{
    REQUIRE(kernels);
    REQUIRE(engine);
    REQUIRE(source);
    REQUIRE(names);
    if (count < 1)
        return invalid("a bundle cannot have %d kernels", count);
    for (int i = 0; i < count; i++)
        REQUIRE(names[i]);
    return user_kernels_from_source(kernels, engine, source, names, count);
}

dnnl_status_t anydnn_kernel_create_from_binary(anydnn_kernel_t *kernel, dnnl_engine_t engine,
                                               const char *name, size_t size, const uint8_t *code)
{
    REQUIRE(kernel);
    REQUIRE(engine);
    REQUIRE(name);
    REQUIRE(code);
    return user_kernel_from_binary(kernel, engine, name, code, size);
}

dnnl_status_t anydnn_kernel_create_from_cache_blob(anydnn_kernel_t *kernel, dnnl_engine_t engine,
                                                   size_t size, const uint8_t *cache_blob)
{
    REQUIRE(kernel);
    REQUIRE(engine);
    REQUIRE(cache_blob);
    return user_kernel_from_blob(kernel, engine, cache_blob, size);
}

dnnl_status_t anydnn_kernel_get_name(const_anydnn_kernel_t kernel, const char **name)
{
    REQUIRE(kernel);
    REQUIRE(name);
    *name = kernel->name;
    return dnnl_success;
}

dnnl_status_t anydnn_kernel_get_binary(const_anydnn_kernel_t kernel, size_t *size, uint8_t *code)
{
    REQUIRE(kernel);
    REQUIRE(size);
    const binary held = program_code(kernel->request.program);
    TRY(blob_make_room(code, size, held.size));
    if (code)
        memcpy(code, held.bytes, held.size);
    return dnnl_success;
}

dnnl_status_t anydnn_kernel_get_cache_blob(const_anydnn_kernel_t kernel, size_t *size,
                                           uint8_t *cache_blob)
{
    REQUIRE(kernel);
    REQUIRE(size);
    return user_kernel_get_blob(kernel, size, cache_blob);
}

dnnl_status_t anydnn_kernel_dispatch(const_anydnn_kernel_t kernel, dnnl_stream_t stream,
                                     const_dnnl_memory_desc_t memory_desc, int nargs,
                                     const anydnn_kernel_arg_t *args)
{
    REQUIRE(kernel);
    REQUIRE(stream);
    REQUIRE(memory_desc);
    if (nargs > 0)
        REQUIRE(args);
    const int group_size = kernel->kernel->max_group_size;
    dispatch_range range;
    TRY(error_about(kernel->name, dispatch_over(memory_desc, group_size, &range)));
    const launch_shape shape = {{range.step / group_size, 1, 1}, {group_size, 1, 1}};
    return error_about(kernel->name,
                       user_kernel_launch(kernel, stream, shape, &range, args, nargs));
}

dnnl_status_t anydnn_kernel_launch(const_anydnn_kernel_t kernel, dnnl_stream_t stream,
                                   const int64_t groups[3], const int group_size[3], int nargs,
                                   const anydnn_kernel_arg_t *args)
{
    REQUIRE(kernel);
    REQUIRE(stream);
    REQUIRE(groups);
    if (nargs > 0)
        REQUIRE(args);
    launch_shape shape = {{groups[0], groups[1], groups[2]},
                          {kernel->kernel->max_group_size, 1, 1}};
    if (group_size)
        memcpy(shape.group_size, group_size, sizeof shape.group_size);
    return error_about(kernel->name, user_kernel_launch(kernel, stream, shape, NULL, args, nargs));
}

dnnl_status_t anydnn_kernel_destroy(anydnn_kernel_t kernel)
{
    release(kernel);
    return dnnl_success;
}
