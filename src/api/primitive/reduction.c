#include "api/primitive/request.h"

extern const operation_type reduction_operation;

dnnl_status_t dnnl_reduction_primitive_desc_create(dnnl_primitive_desc_t *out, dnnl_engine_t engine,
                                                   dnnl_alg_kind_t alg_kind,
                                                   const_dnnl_memory_desc_t src_desc,
                                                   const_dnnl_memory_desc_t dst_desc, float p,
                                                   float eps, const_dnnl_primitive_attr_t attr)
{
    const request r = {
        &reduction_operation,
        {.algorithm = alg_kind, .p = p, .epsilon = eps},
        ARGUMENTS(INPUT(SRC, src_desc), OUTPUT(DST, dst_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}
