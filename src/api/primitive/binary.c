#include "api/primitive/request.h"

extern const operation_type binary_operation;

dnnl_status_t dnnl_binary_primitive_desc_create(dnnl_primitive_desc_t *out, dnnl_engine_t engine,
                                                dnnl_alg_kind_t alg_kind,
                                                const_dnnl_memory_desc_t src0_desc,
                                                const_dnnl_memory_desc_t src1_desc,
                                                const_dnnl_memory_desc_t dst_desc,
                                                const_dnnl_primitive_attr_t attr)
{
    return dnnl_binary_primitive_desc_create_v2(out, engine, alg_kind, src0_desc, src1_desc, NULL,
                                                dst_desc, attr);
}

dnnl_status_t dnnl_binary_primitive_desc_create_v2(dnnl_primitive_desc_t *out, dnnl_engine_t engine,
                                                   dnnl_alg_kind_t alg_kind,
                                                   const_dnnl_memory_desc_t src0_desc,
                                                   const_dnnl_memory_desc_t src1_desc,
                                                   const_dnnl_memory_desc_t src2_desc,
                                                   const_dnnl_memory_desc_t dst_desc,
                                                   const_dnnl_primitive_attr_t attr)
{
    request r = {
        &binary_operation,
        {.algorithm = alg_kind},
        ARGUMENTS(INPUT(SRC_0, src0_desc), INPUT(SRC_1, src1_desc), OUTPUT(DST, dst_desc),
                  INPUT(SRC_2, src2_desc)),
    };
    /* Only select reads the last one. */
    r.argument_count -= alg_kind != dnnl_binary_select;
    return primitive_desc_create(out, engine, &r, attr);
}
