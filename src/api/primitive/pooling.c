#include "api/primitive/request.h"

extern const operation_type pooling_forward, pooling_backward;

dnnl_status_t dnnl_pooling_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_alg_kind_t alg_kind, const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t dst_desc,
    const dnnl_dims_t strides, const dnnl_dims_t kernel, const dnnl_dims_t dilation,
    const dnnl_dims_t padding_l, const dnnl_dims_t padding_r, const_dnnl_primitive_attr_t attr)
{
    REQUIRE(kernel);
    request r = {
        &pooling_forward,
        {.propagation = prop_kind, .algorithm = alg_kind},
        ARGUMENTS(INPUT(SRC, src_desc), OUTPUT(DST, dst_desc)),
    };
    copy_spatial(r.settings.kernel, kernel, src_desc);
    TRY(request_window(&r, src_desc, strides, dilation, padding_l, padding_r));
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_pooling_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_alg_kind_t alg_kind,
    const_dnnl_memory_desc_t diff_src_desc, const_dnnl_memory_desc_t diff_dst_desc,
    const dnnl_dims_t strides, const dnnl_dims_t kernel, const dnnl_dims_t dilation,
    const dnnl_dims_t padding_l, const dnnl_dims_t padding_r,
    const_dnnl_primitive_desc_t hint_fwd_pd, const_dnnl_primitive_attr_t attr)
{
    REQUIRE(kernel);
    const tensor diff_dst = like_hinted_dst(diff_dst_desc, hint_fwd_pd);
    const tensor *workspace =
        alg_kind == dnnl_pooling_max ? hinted(hint_fwd_pd, DNNL_ARG_WORKSPACE) : NULL;
    request r = {
        &pooling_backward,
        {.propagation = dnnl_backward_data, .algorithm = alg_kind},
        ARGUMENTS(INPUT(DIFF_DST, &diff_dst), OPTIONAL_INPUT(WORKSPACE, workspace),
                  OUTPUT(DIFF_SRC, diff_src_desc)),
    };
    copy_spatial(r.settings.kernel, kernel, diff_src_desc);
    TRY(request_window(&r, diff_src_desc, strides, dilation, padding_l, padding_r));
    return primitive_desc_create(out, engine, &r, attr);
}
