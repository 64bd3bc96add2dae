#include "api/primitive/request.h"

extern const operation_type matmul_operation;

dnnl_status_t dnnl_matmul_primitive_desc_create(dnnl_primitive_desc_t *out, dnnl_engine_t engine,
                                                const_dnnl_memory_desc_t src_desc,
                                                const_dnnl_memory_desc_t weights_desc,
                                                const_dnnl_memory_desc_t bias_desc,
                                                const_dnnl_memory_desc_t dst_desc,
                                                const_dnnl_primitive_attr_t attr)
{
    const request r = {
        &matmul_operation,
        ARGUMENTS(INPUT(SRC, src_desc), INPUT(WEIGHTS, weights_desc),
                  OPTIONAL_INPUT(BIAS, bias_desc), OUTPUT(DST, dst_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}
