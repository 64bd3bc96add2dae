#include "api/request.h"

extern const operation_type eltwise_forward;

dnnl_status_t dnnl_eltwise_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_alg_kind_t alg_kind, const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t dst_desc,
    float alpha, float beta, const_dnnl_primitive_attr_t attr)
{
    const request r = {
        &eltwise_forward,
        {.propagation = prop_kind, .algorithm = alg_kind, .alpha = alpha, .beta = beta},
        ARGUMENTS(INPUT(SRC, src_desc), OUTPUT(DST, dst_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}
