#include "api/primitive/request.h"
#include "core/thread_state.h"

extern const operation_type reorder_operation, rnn_reorder;

dnnl_status_t
dnnl_reorder_primitive_desc_create(dnnl_primitive_desc_t *out, const_dnnl_memory_desc_t src_desc,
                                   dnnl_engine_t src_engine, const_dnnl_memory_desc_t dst_desc,
                                   dnnl_engine_t dst_engine, const_dnnl_primitive_attr_t attr)
{
    IN_DEFAULT_THREAD_STATE;
    const request r = {attr && has_rnn_quantization(attr) ? &rnn_reorder : &reorder_operation,
                       ARGUMENTS(INPUT(SRC, src_desc), OUTPUT(DST, dst_desc))};
    return primitive_desc_create_between(out, src_engine, dst_engine, &r, attr);
}
