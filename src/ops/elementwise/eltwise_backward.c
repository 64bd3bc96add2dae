/* The gradient of a function of each element, from its source or from its destination. */
#include "ops/checks.h"
#include "ops/lowering.h"

static int data_key(const operation *op)
{
    return operation_argument(op, DNNL_ARG_DST) ? DNNL_ARG_DST : DNNL_ARG_SRC;
}

static status resolve(operation *op)
{
    const operation_settings *s = &op->settings;
    TRY(eltwise_check(s->algorithm, s->alpha, s->beta));
    if (s->algorithm == dnnl_eltwise_round)
        return invalid("eltwise_round has no gradient");
    choose_row_major(op, data_key(op));
    TRY(resolve_twin(op, DNNL_ARG_DIFF_DST, data_key(op)));
    return resolve_twin(op, DNNL_ARG_DIFF_SRC, data_key(op));
}

/* Each takes the data, then as many of alpha and beta as it has operands for. */
static ir_op derivative_formula(dnnl_alg_kind_t algorithm)
{
    static const uint8_t formulas[] = {
        [dnnl_eltwise_relu] = IR_leaky_relu_derivative,
        [dnnl_eltwise_tanh] = IR_tanh_derivative,
        [dnnl_eltwise_elu] = IR_elu_derivative,
        [dnnl_eltwise_square] = IR_square_derivative,
        [dnnl_eltwise_abs] = IR_abs_derivative,
        [dnnl_eltwise_sqrt] = IR_sqrt_derivative,
        [dnnl_eltwise_linear] = IR_linear_derivative,
        [dnnl_eltwise_soft_relu] = IR_soft_relu_derivative,
        [dnnl_eltwise_hardsigmoid] = IR_hardsigmoid_derivative,
        [dnnl_eltwise_logistic] = IR_logistic_derivative,
        [dnnl_eltwise_exp] = IR_exp,
        [dnnl_eltwise_gelu_tanh] = IR_gelu_tanh_derivative,
        [dnnl_eltwise_swish] = IR_swish_derivative,
        [dnnl_eltwise_log] = IR_log_derivative,
        [dnnl_eltwise_clip] = IR_clip_derivative,
        [dnnl_eltwise_clip_v2] = IR_clip_v2_derivative,
        [dnnl_eltwise_pow] = IR_pow_derivative,
        [dnnl_eltwise_gelu_erf] = IR_gelu_erf_derivative,
        [dnnl_eltwise_mish] = IR_mish_derivative,
        [dnnl_eltwise_hardswish] = IR_hardswish_derivative,
        [dnnl_eltwise_relu_use_dst_for_bwd] = IR_leaky_relu_derivative,
        [dnnl_eltwise_tanh_use_dst_for_bwd] = IR_tanh_derivative_at_result,
        [dnnl_eltwise_elu_use_dst_for_bwd] = IR_elu_derivative_at_result,
        [dnnl_eltwise_sqrt_use_dst_for_bwd] = IR_sqrt_derivative_at_result,
        [dnnl_eltwise_logistic_use_dst_for_bwd] = IR_logistic_derivative_at_result,
        [dnnl_eltwise_exp_use_dst_for_bwd] = IR_exp_derivative_at_result,
        [dnnl_eltwise_clip_v2_use_dst_for_bwd] = IR_clip_v2_derivative,
    };
    return formulas[algorithm];
}

static status lower(const operation *op, stage_list *l)
{
    const operation_settings *s = &op->settings;
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_DIFF_SRC);
    const ir_value data = expression_load(e, operand_of(op, data_key(op)));
    const ir_value derivative =
        expression_parametric(e, derivative_formula(s->algorithm), data, s->alpha, s->beta);
    const ir_value dy = expression_load(e, operand_of(op, DNNL_ARG_DIFF_DST));
    expression_store(e, operand_of(op, DNNL_ARG_DIFF_SRC),
                     expression_apply(e, IR_mul, dy, derivative));
    return lower_map(l, e);
}

const operation_type eltwise_backward = {
    .kind = dnnl_eltwise,
    .name = "eltwise backward",
    .answers = ANSWERS(prop_kind) | ANSWERS(alg_kind) | ANSWERS(alpha_f32) | ANSWERS(beta_f32),
    .resolve = resolve,
    .lower = lower,
};
