#include "api/primitive/request.h"

extern const operation_type lrn_forward, lrn_backward;

dnnl_status_t dnnl_lrn_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_alg_kind_t alg_kind, const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t dst_desc,
    dnnl_dim_t local_size, float alpha, float beta, float k, const_dnnl_primitive_attr_t attr)
{
    const request r = {
        &lrn_forward,
        {prop_kind, alg_kind, .alpha = alpha, .beta = beta, .k = k, .local_size = local_size},
        ARGUMENTS(INPUT(SRC, src_desc), OUTPUT(DST, dst_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_lrn_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_alg_kind_t alg_kind,
    const_dnnl_memory_desc_t diff_src_desc, const_dnnl_memory_desc_t diff_dst_desc,
    const_dnnl_memory_desc_t src_desc, dnnl_dim_t local_size, float alpha, float beta, float k,
    const_dnnl_primitive_desc_t hint_fwd_pd, const_dnnl_primitive_attr_t attr)
{
    (void)hint_fwd_pd;
    const request r = {
        &lrn_backward,
        {dnnl_backward_data, alg_kind, .alpha = alpha, .beta = beta, .k = k,
         .local_size = local_size},
        ARGUMENTS(INPUT(SRC, src_desc), INPUT(DIFF_DST, diff_dst_desc),
                  OUTPUT(DIFF_SRC, diff_src_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}
