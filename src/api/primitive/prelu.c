#include "api/primitive/request.h"

extern const operation_type prelu_forward, prelu_backward;

dnnl_status_t dnnl_prelu_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t weights_desc,
    const_dnnl_memory_desc_t dst_desc, const_dnnl_primitive_attr_t attr)
{
    const request r = {
        &prelu_forward,
        {.propagation = prop_kind},
        ARGUMENTS(INPUT(SRC, src_desc), INPUT(WEIGHTS, weights_desc), OUTPUT(DST, dst_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_prelu_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, const_dnnl_memory_desc_t src_desc,
    const_dnnl_memory_desc_t weights_desc, const_dnnl_memory_desc_t diff_src_desc,
    const_dnnl_memory_desc_t diff_weights_desc, const_dnnl_memory_desc_t diff_dst_desc,
    const_dnnl_primitive_desc_t hint_fwd_pd, const_dnnl_primitive_attr_t attr)
{
    (void)hint_fwd_pd;
    const request r = {
        &prelu_backward,
        {.propagation = dnnl_backward},
        ARGUMENTS(INPUT(SRC, src_desc), INPUT(WEIGHTS, weights_desc),
                  INPUT(DIFF_DST, diff_dst_desc), OUTPUT(DIFF_SRC, diff_src_desc),
                  OUTPUT(DIFF_WEIGHTS, diff_weights_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}
