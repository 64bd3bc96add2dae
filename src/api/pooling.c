#include "api/request.h"

extern const operation_type pooling_forward;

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
