#include "runtime/primitive.h"

#include "core/thread_state.h"
#include "oneapi/dnnl/dnnl.h"
#include "runtime/executable.h"

#include <stdlib.h>

dnnl_status_t dnnl_primitive_desc_next_impl(dnnl_primitive_desc_t primitive_desc)
{
    REQUIRE(primitive_desc);
    return primitive_desc_next(primitive_desc);
}

dnnl_status_t dnnl_primitive_desc_clone(dnnl_primitive_desc_t *primitive_desc,
                                        const_dnnl_primitive_desc_t existing_primitive_desc)
{
    REQUIRE(primitive_desc);
    REQUIRE(existing_primitive_desc);
    return primitive_desc_clone(primitive_desc, existing_primitive_desc);
}

dnnl_status_t dnnl_primitive_desc_get_attr(const_dnnl_primitive_desc_t primitive_desc,
                                           const_dnnl_primitive_attr_t *attr)
{
    REQUIRE(primitive_desc);
    REQUIRE(attr);
    *attr = &primitive_desc->executable->op->attributes;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_desc_destroy(dnnl_primitive_desc_t primitive_desc)
{
    if (primitive_desc)
        primitive_desc_clear(primitive_desc);
    free(primitive_desc);
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_desc_query(const_dnnl_primitive_desc_t primitive_desc,
                                        dnnl_query_t what, int index, void *result)
{
    REQUIRE(primitive_desc);
    REQUIRE(result);
    return primitive_desc_query(primitive_desc, what, index, result);
}

const_dnnl_memory_desc_t dnnl_primitive_desc_query_md(const_dnnl_primitive_desc_t primitive_desc,
                                                      dnnl_query_t what, int index)
{
    const tensor *answer = NULL;
    if (what > dnnl_query_some_md && what <= dnnl_query_exec_arg_md)
        dnnl_primitive_desc_query(primitive_desc, what, index, &answer);
    return answer;
}

int dnnl_primitive_desc_query_s32(const_dnnl_primitive_desc_t primitive_desc, dnnl_query_t what,
                                  int index)
{
    int answer = 0;
    if (what == dnnl_query_num_of_inputs_s32 || what == dnnl_query_num_of_outputs_s32 ||
        what == dnnl_query_axis_s32)
        dnnl_primitive_desc_query(primitive_desc, what, index, &answer);
    return answer;
}

dnnl_status_t dnnl_primitive_create(dnnl_primitive_t *primitive,
                                    const_dnnl_primitive_desc_t primitive_desc)
{
    REQUIRE(primitive);
    REQUIRE(primitive_desc);
    return primitive_create(primitive, primitive_desc, NULL, 0);
}

dnnl_status_t dnnl_primitive_create_from_cache_blob(dnnl_primitive_t *primitive,
                                                    const_dnnl_primitive_desc_t primitive_desc,
                                                    size_t size, const uint8_t *cache_blob)
{
    REQUIRE(primitive);
    REQUIRE(primitive_desc);
    REQUIRE(cache_blob);
    return primitive_create(primitive, primitive_desc, cache_blob, size);
}

dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                     int nargs, const dnnl_exec_arg_t *args)
{
    IN_DEFAULT_THREAD_STATE;
    REQUIRE(primitive);
    REQUIRE(stream);
    if (nargs < 0)
        return invalid("an execution cannot have %d arguments", nargs);
    if (nargs > 0)
        REQUIRE(args);
    return primitive_execute(primitive, stream, args, nargs);
}

dnnl_status_t dnnl_primitive_get_primitive_desc(const_dnnl_primitive_t primitive,
                                                const_dnnl_primitive_desc_t *primitive_desc)
{
    REQUIRE(primitive);
    REQUIRE(primitive_desc);
    *primitive_desc = &primitive->desc;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_get_cache_blob(const_dnnl_primitive_t primitive, size_t *size,
                                            uint8_t *cache_blob)
{
    REQUIRE(primitive);
    REQUIRE(size);
    return primitive_get_blob(primitive, size, cache_blob);
}

dnnl_status_t dnnl_primitive_destroy(dnnl_primitive_t primitive)
{
    if (primitive)
        primitive_destroy(primitive);
    return dnnl_success;
}
