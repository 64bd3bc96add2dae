/* Softmax and its logarithm, along one axis, and their gradients. */
#include "ops/norm/softmax.h"

#include "ops/attributes/post_ops.h"
#include "ops/checks.h"
#include "ops/lowering.h"

static status resolve(operation *op)
{
    TRY(check_forward(op));
    TRY(check_algorithm(op, dnnl_softmax_accurate, dnnl_softmax_log));
    TRY(check_axis(op, DNNL_ARG_SRC));
    TRY(check_layout(op, DNNL_ARG_SRC));
    TRY(check_same_dims(op, DNNL_ARG_DST, DNNL_ARG_SRC));
    choose_like(op, DNNL_ARG_DST, DNNL_ARG_SRC);
    TRY(accept_scales(op, DNNL_ARG_SRC, 0));
    return accept_scales(op, DNNL_ARG_DST, 0);
}

ir_value softmax_rows(expression *e, ir_value x, bool is_logarithm)
{
    const ir_value shifted = expression_apply(e, IR_sub, x, expression_reduce(e, IR_max, x));
    const ir_value power = expression_apply(e, IR_exp, shifted);
    const ir_value sum = expression_reduce(e, IR_add, power);
    if (is_logarithm)
        return expression_apply(e, IR_sub, shifted, expression_apply(e, IR_log, sum));
    /* One division for the row, and not one for each element. */
    const ir_value share = expression_apply(e, IR_div, expression_constant(e, 1), sum);
    return expression_apply(e, IR_mul, power, share);
}

static status lower(const operation *op, stage_list *l)
{
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_DST);
    const ir_value x = expression_load(e, operand_of(op, DNNL_ARG_SRC));
    const ir_value y = softmax_rows(e, x, op->settings.algorithm == dnnl_softmax_log);
    /* As in oneDNN, the source's scale multiplies the result. */
    fuse_store(e, op, fuse_scales(e, op, DNNL_ARG_SRC, y));
    return lower_reduce(l, e, 1 << op->settings.axis);
}

const operation_type softmax_forward = {
    .kind = dnnl_softmax,
    .name = "softmax",
    .answers = ANSWERS(prop_kind) | ANSWERS(alg_kind) | ANSWERS(axis_s32),
    .serves = SERVES_POST_OPS,
    .resolve = resolve,
    .lower = lower,
};

static status resolve_backward(operation *op)
{
    TRY(check_algorithm(op, dnnl_softmax_accurate, dnnl_softmax_log));
    TRY(check_axis(op, DNNL_ARG_DST));
    TRY(check_layout(op, DNNL_ARG_DST));
    TRY(resolve_twin(op, DNNL_ARG_DIFF_DST, DNNL_ARG_DST));
    return resolve_twin(op, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_DST);
}

static status lower_backward(const operation *op, stage_list *l)
{
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_DST);
    const ir_value y = expression_load(e, operand_of(op, DNNL_ARG_DST));
    const ir_value dy = expression_load(e, operand_of(op, DNNL_ARG_DIFF_DST));
    ir_value dx;
    if (op->settings.algorithm == dnnl_softmax_log) {
        const ir_value total = expression_reduce(e, IR_add, dy);
        const ir_value share = expression_apply(e, IR_exp, y);
        dx = expression_apply(e, IR_sub, dy, expression_apply(e, IR_mul, share, total));
    } else {
        const ir_value mean = expression_reduce(e, IR_add, expression_apply(e, IR_mul, y, dy));
        dx = expression_apply(e, IR_mul, y, expression_apply(e, IR_sub, dy, mean));
    }
    expression_store(e, operand_of(op, DNNL_ARG_DIFF_SRC), dx);
    return lower_reduce(l, e, 1 << op->settings.axis);
}

const operation_type softmax_backward = {
    .kind = dnnl_softmax,
    .name = "softmax backward",
    .answers = ANSWERS(prop_kind) | ANSWERS(alg_kind) | ANSWERS(axis_s32),
    .resolve = resolve_backward,
    .lower = lower_backward,
};
