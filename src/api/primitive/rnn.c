#include "api/primitive/request.h"

extern const operation_type rnn_forward, rnn_backward;

/* These name the parameters that all cells have. A backward pass reads a forward pass's results. */
#define FORWARD_ARGUMENTS(RESULT, OPTIONAL_RESULT)                              \
    INPUT(SRC_LAYER, src_layer), OPTIONAL_INPUT(SRC_ITER, src_iter),            \
        INPUT(WEIGHTS_LAYER, weights_layer), INPUT(WEIGHTS_ITER, weights_iter), \
        OPTIONAL_INPUT(BIAS, bias), RESULT(DST_LAYER, dst_layer),               \
        OPTIONAL_RESULT(DST_ITER, dst_iter)
#define FORWARD FORWARD_ARGUMENTS(OUTPUT, OPTIONAL_OUTPUT)
#define BACKWARD                                                                             \
    FORWARD_ARGUMENTS(INPUT, OPTIONAL_INPUT), OUTPUT(DIFF_SRC_LAYER, diff_src_layer),        \
        OPTIONAL_OUTPUT(DIFF_SRC_ITER, diff_src_iter),                                       \
        OUTPUT(DIFF_WEIGHTS_LAYER, diff_weights_layer),                                      \
        OUTPUT(DIFF_WEIGHTS_ITER, diff_weights_iter), OPTIONAL_OUTPUT(DIFF_BIAS, diff_bias), \
        INPUT(DIFF_DST_LAYER, diff_dst_layer), OPTIONAL_INPUT(DIFF_DST_ITER, diff_dst_iter)

/* The workspace follows from the shapes, so a backward pass needs no hint. */
#define UNUSED __attribute__((unused))

typedef const_dnnl_memory_desc_t desc;

dnnl_status_t dnnl_vanilla_rnn_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_alg_kind_t activation, dnnl_rnn_direction_t direction, desc src_layer, desc src_iter,
    desc weights_layer, desc weights_iter, desc bias, desc dst_layer, desc dst_iter, unsigned flags,
    float alpha, float beta, const_dnnl_primitive_attr_t attr)
{
    const request r = {
        &rnn_forward,
        {prop_kind, dnnl_vanilla_rnn, activation, direction, flags, .alpha = alpha, .beta = beta},
        ARGUMENTS(FORWARD)};
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_vanilla_rnn_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_alg_kind_t activation, dnnl_rnn_direction_t direction, desc src_layer, desc src_iter,
    desc weights_layer, desc weights_iter, desc bias, desc dst_layer, desc dst_iter,
    desc diff_src_layer, desc diff_src_iter, desc diff_weights_layer, desc diff_weights_iter,
    desc diff_bias, desc diff_dst_layer, desc diff_dst_iter, unsigned flags, float alpha,
    float beta, const_dnnl_primitive_desc_t hint UNUSED, const_dnnl_primitive_attr_t attr)
{
    const request r = {
        &rnn_backward,
        {prop_kind, dnnl_vanilla_rnn, activation, direction, flags, .alpha = alpha, .beta = beta},
        ARGUMENTS(BACKWARD)};
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_lstm_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_rnn_direction_t direction, desc src_layer, desc src_iter, desc src_iter_c,
    desc weights_layer, desc weights_iter, desc weights_peephole, desc weights_projection,
    desc bias, desc dst_layer, desc dst_iter, desc dst_iter_c, unsigned flags,
    const_dnnl_primitive_attr_t attr)
{
    const request r = {&rnn_forward,
                       {prop_kind, dnnl_vanilla_lstm, .direction = direction, .flags = flags},
                       ARGUMENTS(FORWARD, OPTIONAL_INPUT(SRC_ITER_C, src_iter_c),
                                 OPTIONAL_INPUT(WEIGHTS_PEEPHOLE, weights_peephole),
                                 OPTIONAL_INPUT(WEIGHTS_PROJECTION, weights_projection),
                                 OPTIONAL_OUTPUT(DST_ITER_C, dst_iter_c))};
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_lstm_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_rnn_direction_t direction, desc src_layer, desc src_iter, desc src_iter_c,
    desc weights_layer, desc weights_iter, desc weights_peephole, desc weights_projection,
    desc bias, desc dst_layer, desc dst_iter, desc dst_iter_c, desc diff_src_layer,
    desc diff_src_iter, desc diff_src_iter_c, desc diff_weights_layer, desc diff_weights_iter,
    desc diff_weights_peephole, desc diff_weights_projection, desc diff_bias, desc diff_dst_layer,
    desc diff_dst_iter, desc diff_dst_iter_c, unsigned flags,
    const_dnnl_primitive_desc_t hint UNUSED, const_dnnl_primitive_attr_t attr)
{
    const request r = {&rnn_backward,
                       {prop_kind, dnnl_vanilla_lstm, .direction = direction, .flags = flags},
                       ARGUMENTS(BACKWARD, OPTIONAL_INPUT(SRC_ITER_C, src_iter_c),
                                 OPTIONAL_INPUT(WEIGHTS_PEEPHOLE, weights_peephole),
                                 OPTIONAL_INPUT(WEIGHTS_PROJECTION, weights_projection),
                                 OPTIONAL_INPUT(DST_ITER_C, dst_iter_c),
                                 OPTIONAL_OUTPUT(DIFF_SRC_ITER_C, diff_src_iter_c),
                                 OPTIONAL_OUTPUT(DIFF_WEIGHTS_PEEPHOLE, diff_weights_peephole),
                                 OPTIONAL_OUTPUT(DIFF_WEIGHTS_PROJECTION, diff_weights_projection),
                                 OPTIONAL_INPUT(DIFF_DST_ITER_C, diff_dst_iter_c))};
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t
dnnl_gru_forward_primitive_desc_create(dnnl_primitive_desc_t *out, dnnl_engine_t engine,
                                       dnnl_prop_kind_t prop_kind, dnnl_rnn_direction_t direction,
                                       desc src_layer, desc src_iter, desc weights_layer,
                                       desc weights_iter, desc bias, desc dst_layer, desc dst_iter,
                                       unsigned flags, const_dnnl_primitive_attr_t attr)
{
    const request r = {&rnn_forward,
                       {prop_kind, dnnl_vanilla_gru, .direction = direction, .flags = flags},
                       ARGUMENTS(FORWARD)};
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_gru_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_rnn_direction_t direction, desc src_layer, desc src_iter, desc weights_layer,
    desc weights_iter, desc bias, desc dst_layer, desc dst_iter, desc diff_src_layer,
    desc diff_src_iter, desc diff_weights_layer, desc diff_weights_iter, desc diff_bias,
    desc diff_dst_layer, desc diff_dst_iter, unsigned flags,
    const_dnnl_primitive_desc_t hint UNUSED, const_dnnl_primitive_attr_t attr)
{
    const request r = {&rnn_backward,
                       {prop_kind, dnnl_vanilla_gru, .direction = direction, .flags = flags},
                       ARGUMENTS(BACKWARD)};
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_lbr_gru_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_rnn_direction_t direction, desc src_layer, desc src_iter, desc weights_layer,
    desc weights_iter, desc bias, desc dst_layer, desc dst_iter, unsigned flags,
    const_dnnl_primitive_attr_t attr)
{
    const request r = {&rnn_forward,
                       {prop_kind, dnnl_lbr_gru, .direction = direction, .flags = flags},
                       ARGUMENTS(FORWARD)};
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_lbr_gru_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_rnn_direction_t direction, desc src_layer, desc src_iter, desc weights_layer,
    desc weights_iter, desc bias, desc dst_layer, desc dst_iter, desc diff_src_layer,
    desc diff_src_iter, desc diff_weights_layer, desc diff_weights_iter, desc diff_bias,
    desc diff_dst_layer, desc diff_dst_iter, unsigned flags,
    const_dnnl_primitive_desc_t hint UNUSED, const_dnnl_primitive_attr_t attr)
{
    const request r = {&rnn_backward,
                       {prop_kind, dnnl_lbr_gru, .direction = direction, .flags = flags},
                       ARGUMENTS(BACKWARD)};
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_augru_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_rnn_direction_t direction, desc src_layer, desc src_iter, desc attention,
    desc weights_layer, desc weights_iter, desc bias, desc dst_layer, desc dst_iter, unsigned flags,
    const_dnnl_primitive_attr_t attr)
{
    const request r = {&rnn_forward,
                       {prop_kind, dnnl_vanilla_augru, .direction = direction, .flags = flags},
                       ARGUMENTS(FORWARD, INPUT(AUGRU_ATTENTION, attention))};
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_augru_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_rnn_direction_t direction, desc src_layer, desc src_iter, desc attention,
    desc weights_layer, desc weights_iter, desc bias, desc dst_layer, desc dst_iter,
    desc diff_src_layer, desc diff_src_iter, desc diff_attention, desc diff_weights_layer,
    desc diff_weights_iter, desc diff_bias, desc diff_dst_layer, desc diff_dst_iter, unsigned flags,
    const_dnnl_primitive_desc_t hint UNUSED, const_dnnl_primitive_attr_t attr)
{
    const request r = {&rnn_backward,
                       {prop_kind, dnnl_vanilla_augru, .direction = direction, .flags = flags},
                       ARGUMENTS(BACKWARD, INPUT(AUGRU_ATTENTION, attention),
                                 OUTPUT(DIFF_AUGRU_ATTENTION, diff_attention))};
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_lbr_augru_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_rnn_direction_t direction, desc src_layer, desc src_iter, desc attention,
    desc weights_layer, desc weights_iter, desc bias, desc dst_layer, desc dst_iter, unsigned flags,
    const_dnnl_primitive_attr_t attr)
{
    const request r = {&rnn_forward,
                       {prop_kind, dnnl_lbr_augru, .direction = direction, .flags = flags},
                       ARGUMENTS(FORWARD, INPUT(AUGRU_ATTENTION, attention))};
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_lbr_augru_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_rnn_direction_t direction, desc src_layer, desc src_iter, desc attention,
    desc weights_layer, desc weights_iter, desc bias, desc dst_layer, desc dst_iter,
    desc diff_src_layer, desc diff_src_iter, desc diff_attention, desc diff_weights_layer,
    desc diff_weights_iter, desc diff_bias, desc diff_dst_layer, desc diff_dst_iter, unsigned flags,
    const_dnnl_primitive_desc_t hint UNUSED, const_dnnl_primitive_attr_t attr)
{
    const request r = {&rnn_backward,
                       {prop_kind, dnnl_lbr_augru, .direction = direction, .flags = flags},
                       ARGUMENTS(BACKWARD, INPUT(AUGRU_ATTENTION, attention),
                                 OUTPUT(DIFF_AUGRU_ATTENTION, diff_attention))};
    return primitive_desc_create(out, engine, &r, attr);
}
