#include "api/primitive/request.h"

extern const operation_type shuffle_forward, shuffle_backward;

dnnl_status_t dnnl_shuffle_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t dst_desc, int axis,
    dnnl_dim_t group_size, const_dnnl_primitive_attr_t attr)
{
    const request r = {
        &shuffle_forward,
        {.propagation = prop_kind, .axis = axis, .group_size = group_size},
        ARGUMENTS(INPUT(SRC, src_desc), OUTPUT(DST, dst_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_shuffle_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, const_dnnl_memory_desc_t diff_src_desc,
    const_dnnl_memory_desc_t diff_dst_desc, int axis, dnnl_dim_t group_size,
    const_dnnl_primitive_desc_t hint_fwd_pd, const_dnnl_primitive_attr_t attr)
{
    const tensor diff_dst = like_hinted_dst(diff_dst_desc, hint_fwd_pd);
    const request r = {
        &shuffle_backward,
        {.propagation = dnnl_backward_data, .axis = axis, .group_size = group_size},
        ARGUMENTS(INPUT(DIFF_DST, &diff_dst), OUTPUT(DIFF_SRC, diff_src_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}
