#include "api/primitive/request.h"

extern const operation_type softmax_forward, softmax_backward;

dnnl_status_t dnnl_softmax_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_alg_kind_t alg_kind, const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t dst_desc,
    int softmax_axis, const_dnnl_primitive_attr_t attr)
{
    const request r = {
        &softmax_forward,
        {.propagation = prop_kind, .algorithm = alg_kind, .axis = softmax_axis},
        ARGUMENTS(INPUT(SRC, src_desc), OUTPUT(DST, dst_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_softmax_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_alg_kind_t alg_kind,
    const_dnnl_memory_desc_t diff_src_desc, const_dnnl_memory_desc_t diff_dst_desc,
    const_dnnl_memory_desc_t dst_desc, int softmax_axis, const_dnnl_primitive_desc_t hint_fwd_pd,
    const_dnnl_primitive_attr_t attr)
{
    (void)hint_fwd_pd;
    const request r = {
        &softmax_backward,
        {.propagation = dnnl_backward_data, .algorithm = alg_kind, .axis = softmax_axis},
        ARGUMENTS(INPUT(DST, dst_desc), INPUT(DIFF_DST, diff_dst_desc),
                  OUTPUT(DIFF_SRC, diff_src_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}
