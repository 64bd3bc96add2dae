#include "api/primitive/request.h"
#include "ops/conv/depthwise_post_op.h"

extern const operation_type convolution_forward, convolution_backward_data,
    convolution_backward_weights, deconvolution_forward, deconvolution_backward_data,
    deconvolution_backward_weights;

typedef struct {
    const int64_t *strides, *dilations, *padding_l, *padding_r;
} window;

static status describe(dnnl_primitive_desc_t *out, dnnl_engine_t engine, request r, window w,
                       const attributes *attr)
{
    TRY(request_window(&r, r.arguments[0].tensor, w.strides, w.dilations, w.padding_l,
                       w.padding_r));
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_convolution_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_alg_kind_t alg_kind, const_dnnl_memory_desc_t src_desc,
    const_dnnl_memory_desc_t weights_desc, const_dnnl_memory_desc_t bias_desc,
    const_dnnl_memory_desc_t dst_desc, const dnnl_dims_t strides, const dnnl_dims_t dilates,
    const dnnl_dims_t padding_l, const dnnl_dims_t padding_r, const_dnnl_primitive_attr_t attr)
{
    request r = {
        &convolution_forward,
        {.propagation = prop_kind, .algorithm = alg_kind},
        ARGUMENTS(INPUT(SRC, src_desc), INPUT(WEIGHTS, weights_desc),
                  OPTIONAL_INPUT(BIAS, bias_desc), OUTPUT(DST, dst_desc)),
    };
    if (dst_desc && find_depthwise_post_op(attr) >= 0) {
        r.type = &convolution_with_depthwise;
        r.details = dst_desc;
        r.details_size = sizeof *dst_desc;
    }
    return describe(out, engine, r, (window){strides, dilates, padding_l, padding_r}, attr);
}

dnnl_status_t dnnl_convolution_backward_data_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_alg_kind_t alg_kind,
    const_dnnl_memory_desc_t diff_src_desc, const_dnnl_memory_desc_t weights_desc,
    const_dnnl_memory_desc_t diff_dst_desc, const dnnl_dims_t strides, const dnnl_dims_t dilates,
    const dnnl_dims_t padding_l, const dnnl_dims_t padding_r,
    const_dnnl_primitive_desc_t hint_fwd_pd, const_dnnl_primitive_attr_t attr)
{
    (void)hint_fwd_pd;
    const request r = {
        &convolution_backward_data,
        {.propagation = dnnl_backward_data, .algorithm = alg_kind},
        ARGUMENTS(OUTPUT(DIFF_SRC, diff_src_desc), INPUT(WEIGHTS, weights_desc),
                  INPUT(DIFF_DST, diff_dst_desc)),
    };
    return describe(out, engine, r, (window){strides, dilates, padding_l, padding_r}, attr);
}

dnnl_status_t dnnl_convolution_backward_weights_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_alg_kind_t alg_kind,
    const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t diff_weights_desc,
    const_dnnl_memory_desc_t diff_bias_desc, const_dnnl_memory_desc_t diff_dst_desc,
    const dnnl_dims_t strides, const dnnl_dims_t dilates, const dnnl_dims_t padding_l,
    const dnnl_dims_t padding_r, const_dnnl_primitive_desc_t hint_fwd_pd,
    const_dnnl_primitive_attr_t attr)
{
    (void)hint_fwd_pd;
    const request r = {
        &convolution_backward_weights,
        {.propagation = dnnl_backward_weights, .algorithm = alg_kind},
        ARGUMENTS(INPUT(SRC, src_desc), OUTPUT(DIFF_WEIGHTS, diff_weights_desc),
                  OPTIONAL_OUTPUT(DIFF_BIAS, diff_bias_desc), INPUT(DIFF_DST, diff_dst_desc)),
    };
    return describe(out, engine, r, (window){strides, dilates, padding_l, padding_r}, attr);
}

dnnl_status_t dnnl_deconvolution_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_alg_kind_t alg_kind, const_dnnl_memory_desc_t src_desc,
    const_dnnl_memory_desc_t weights_desc, const_dnnl_memory_desc_t bias_desc,
    const_dnnl_memory_desc_t dst_desc, const dnnl_dims_t strides, const dnnl_dims_t dilates,
    const dnnl_dims_t padding_l, const dnnl_dims_t padding_r, const_dnnl_primitive_attr_t attr)
{
    const request r = {
        &deconvolution_forward,
        {.propagation = prop_kind, .algorithm = alg_kind},
        ARGUMENTS(INPUT(SRC, src_desc), INPUT(WEIGHTS, weights_desc),
                  OPTIONAL_INPUT(BIAS, bias_desc), OUTPUT(DST, dst_desc)),
    };
    return describe(out, engine, r, (window){strides, dilates, padding_l, padding_r}, attr);
}

dnnl_status_t dnnl_deconvolution_backward_data_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_alg_kind_t alg_kind,
    const_dnnl_memory_desc_t diff_src_desc, const_dnnl_memory_desc_t weights_desc,
    const_dnnl_memory_desc_t diff_dst_desc, const dnnl_dims_t strides, const dnnl_dims_t dilates,
    const dnnl_dims_t padding_l, const dnnl_dims_t padding_r,
    const_dnnl_primitive_desc_t hint_fwd_pd, const_dnnl_primitive_attr_t attr)
{
    (void)hint_fwd_pd;
    const request r = {
        &deconvolution_backward_data,
        {.propagation = dnnl_backward_data, .algorithm = alg_kind},
        ARGUMENTS(OUTPUT(DIFF_SRC, diff_src_desc), INPUT(WEIGHTS, weights_desc),
                  INPUT(DIFF_DST, diff_dst_desc)),
    };
    return describe(out, engine, r, (window){strides, dilates, padding_l, padding_r}, attr);
}

dnnl_status_t dnnl_deconvolution_backward_weights_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_alg_kind_t alg_kind,
    const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t diff_weights_desc,
    const_dnnl_memory_desc_t diff_bias_desc, const_dnnl_memory_desc_t diff_dst_desc,
    const dnnl_dims_t strides, const dnnl_dims_t dilates, const dnnl_dims_t padding_l,
    const dnnl_dims_t padding_r, const_dnnl_primitive_desc_t hint_fwd_pd,
    const_dnnl_primitive_attr_t attr)
{
    (void)hint_fwd_pd;
    const request r = {
        &deconvolution_backward_weights,
        {.propagation = dnnl_backward_weights, .algorithm = alg_kind},
        ARGUMENTS(INPUT(SRC, src_desc), OUTPUT(DIFF_WEIGHTS, diff_weights_desc),
                  OPTIONAL_OUTPUT(DIFF_BIAS, diff_bias_desc), INPUT(DIFF_DST, diff_dst_desc)),
    };
    return describe(out, engine, r, (window){strides, dilates, padding_l, padding_r}, attr);
}
