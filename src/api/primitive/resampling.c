#include "api/primitive/request.h"
#include "ops/conv/sliding.h"

extern const operation_type resampling_forward, resampling_backward;

dnnl_status_t dnnl_resampling_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_alg_kind_t alg_kind, const float *factors, const_dnnl_memory_desc_t src_desc,
    const_dnnl_memory_desc_t dst_desc, const_dnnl_primitive_attr_t attr)
{
    REQUIRE(src_desc);
    if (!factors)
        REQUIRE(dst_desc);
    request r = {
        &resampling_forward,
        {.propagation = prop_kind, .algorithm = alg_kind},
        ARGUMENTS(INPUT(SRC, src_desc), OPTIONAL_OUTPUT(DST, dst_desc)),
    };
    for (int i = 0; factors && i < src_desc->rank - FIRST_SPATIAL_AXIS && i < MAX_SPATIAL_RANK; i++)
        r.settings.factors[i] = factors[i];
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_resampling_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_alg_kind_t alg_kind,
    const float *factors, const_dnnl_memory_desc_t diff_src_desc,
    const_dnnl_memory_desc_t diff_dst_desc, const_dnnl_primitive_desc_t hint_fwd_pd,
    const_dnnl_primitive_attr_t attr)
{
    (void)factors; /* the two shapes decide */
    const tensor diff_dst = like_hinted_dst(diff_dst_desc, hint_fwd_pd);
    const request r = {
        &resampling_backward,
        {.propagation = dnnl_backward_data, .algorithm = alg_kind},
        ARGUMENTS(INPUT(DIFF_DST, &diff_dst), OUTPUT(DIFF_SRC, diff_src_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}
