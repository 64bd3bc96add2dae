#include "ops/attention/attention.h"
#include "anydnn/anydnn_attention.h"
#include "api/primitive/request.h"
#include "runtime/executable.h"

dnnl_status_t anydnn_attention_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t queries_desc, const_dnnl_memory_desc_t keys_desc,
    const_dnnl_memory_desc_t values_desc, const_dnnl_memory_desc_t mask_desc,
    const_dnnl_memory_desc_t lengths_desc, const_dnnl_memory_desc_t dst_desc, float scale,
    dnnl_dim_t keys_before, dnnl_dim_t keys_after, const_dnnl_primitive_attr_t attr)
{
    const request r = {
        &attention_forward,
        {.propagation = prop_kind},
        ARGUMENTS(INPUT(SRC_0, queries_desc), INPUT(SRC_1, keys_desc), INPUT(SRC_2, values_desc),
                  {ANYDNN_ARG_MASK, ARGUMENT_OPTIONAL, mask_desc},
                  {ANYDNN_ARG_KEY_LENGTHS, ARGUMENT_OPTIONAL, lengths_desc}, OUTPUT(DST, dst_desc)),
        .details = &(attention_parameters){scale, keys_before, keys_after},
        .details_size = sizeof(attention_parameters),
    };
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t anydnn_attention_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, const_dnnl_memory_desc_t diff_queries_desc,
    const_dnnl_memory_desc_t diff_keys_desc, const_dnnl_memory_desc_t diff_values_desc,
    const_dnnl_memory_desc_t diff_dst_desc, const_dnnl_primitive_desc_t forward,
    const_dnnl_primitive_attr_t attr)
{
    const operation *op = forward ? forward->executable->op : NULL;
    if (!op || op->type != &attention_forward || op->settings.propagation != dnnl_forward_training)
        return invalid("attention backward: `forward` is not an attention made for training");
    const request r = {
        &attention_backward,
        {.propagation = dnnl_backward_data},
        ARGUMENTS(
            INPUT(SRC_0, hinted(forward, DNNL_ARG_SRC_0)),
            INPUT(SRC_1, hinted(forward, DNNL_ARG_SRC_1)),
            INPUT(SRC_2, hinted(forward, DNNL_ARG_SRC_2)),
            {ANYDNN_ARG_MASK, ARGUMENT_OPTIONAL, hinted(forward, ANYDNN_ARG_MASK)},
            {ANYDNN_ARG_KEY_LENGTHS, ARGUMENT_OPTIONAL, hinted(forward, ANYDNN_ARG_KEY_LENGTHS)},
            INPUT(DST, hinted(forward, DNNL_ARG_DST)),
            INPUT(WORKSPACE, hinted(forward, DNNL_ARG_WORKSPACE)), INPUT(DIFF_DST, diff_dst_desc),
            OUTPUT(DIFF_SRC_0, diff_queries_desc), OUTPUT(DIFF_SRC_1, diff_keys_desc),
            OUTPUT(DIFF_SRC_2, diff_values_desc)),
        .details = op->details,
        .details_size = op->details_size,
    };
    return primitive_desc_create(out, engine, &r, attr);
}
