/* The primitives with a list of sources. */
#include "ops/elementwise/sources.h"

#include "api/primitive/request.h"
#include "core/heap.h"

extern const operation_type concat_operation, sum_operation;

static status create(dnnl_primitive_desc_t *out, dnnl_engine_t engine, request r, const tensor *dst,
                     int count, const tensor *const *sources, const float *weights,
                     const attributes *attr)
{
    if (count < 1 || count > MAX_SOURCES)
        return invalid("%s: it takes 1 to %d sources, not %d", r.type->name, MAX_SOURCES, count);
    NEW_ARRAY(requested_argument, arguments, count + 1);
    for (int i = 0; i < count; i++)
        arguments[i] = (requested_argument){source_key(i), ARGUMENT_INPUT, sources[i],
                                            weights ? weights[i] : 0};
    arguments[count] = (requested_argument)OPTIONAL_OUTPUT(DST, dst);
    r.arguments = arguments;
    r.argument_count = count + 1;
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_concat_primitive_desc_create(dnnl_primitive_desc_t *out, dnnl_engine_t engine,
                                                const_dnnl_memory_desc_t dst_desc, int n,
                                                int concat_dimension,
                                                const_dnnl_memory_desc_t const *src_descs,
                                                const_dnnl_primitive_attr_t attr)
{
    REQUIRE(src_descs);
    const request r = {&concat_operation, {.axis = concat_dimension}};
    return create(out, engine, r, dst_desc, n, src_descs, NULL, attr);
}

dnnl_status_t dnnl_sum_primitive_desc_create(dnnl_primitive_desc_t *out, dnnl_engine_t engine,
                                             const_dnnl_memory_desc_t dst_desc, int n,
                                             const float *scales,
                                             const_dnnl_memory_desc_t const *src_descs,
                                             const_dnnl_primitive_attr_t attr)
{
    REQUIRE(scales);
    REQUIRE(src_descs);
    return create(out, engine, (request){&sum_operation}, dst_desc, n, src_descs, scales, attr);
}
