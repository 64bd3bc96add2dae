#include "api/primitive/request.h"

extern const operation_type inner_product_forward, inner_product_backward_data,
    inner_product_backward_weights;

dnnl_status_t dnnl_inner_product_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t weights_desc,
    const_dnnl_memory_desc_t bias_desc, const_dnnl_memory_desc_t dst_desc,
    const_dnnl_primitive_attr_t attr)
{
    const request r = {
        &inner_product_forward,
        {.propagation = prop_kind},
        ARGUMENTS(INPUT(SRC, src_desc), INPUT(WEIGHTS, weights_desc),
                  OPTIONAL_INPUT(BIAS, bias_desc), OUTPUT(DST, dst_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_inner_product_backward_data_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, const_dnnl_memory_desc_t diff_src_desc,
    const_dnnl_memory_desc_t weights_desc, const_dnnl_memory_desc_t diff_dst_desc,
    const_dnnl_primitive_desc_t hint_fwd_pd, const_dnnl_primitive_attr_t attr)
{
    (void)hint_fwd_pd;
    const request r = {
        &inner_product_backward_data,
        {.propagation = dnnl_backward_data},
        ARGUMENTS(OUTPUT(DIFF_SRC, diff_src_desc), INPUT(WEIGHTS, weights_desc),
                  INPUT(DIFF_DST, diff_dst_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_inner_product_backward_weights_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, const_dnnl_memory_desc_t src_desc,
    const_dnnl_memory_desc_t diff_weights_desc, const_dnnl_memory_desc_t diff_bias_desc,
    const_dnnl_memory_desc_t diff_dst_desc, const_dnnl_primitive_desc_t hint_fwd_pd,
    const_dnnl_primitive_attr_t attr)
{
    (void)hint_fwd_pd;
    const request r = {
        &inner_product_backward_weights,
        {.propagation = dnnl_backward_weights},
        ARGUMENTS(INPUT(SRC, src_desc), OUTPUT(DIFF_WEIGHTS, diff_weights_desc),
                  OPTIONAL_OUTPUT(DIFF_BIAS, diff_bias_desc), INPUT(DIFF_DST, diff_dst_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}
