/* A leaky ReLU whose slopes are a tensor, and its gradients. */
#include "ops/checks.h"
#include "ops/lowering.h"

static status resolve_inputs(operation *op)
{
    TRY(check_broadcast(op, DNNL_ARG_WEIGHTS, DNNL_ARG_SRC));
    choose_like(op, DNNL_ARG_WEIGHTS, DNNL_ARG_SRC);
    return dnnl_success;
}

static status resolve_forward(operation *op)
{
    TRY(check_forward(op));
    TRY(check_layout(op, DNNL_ARG_SRC));
    TRY(resolve_inputs(op));
    return resolve_twin(op, DNNL_ARG_DST, DNNL_ARG_SRC);
}

static status resolve_backward(operation *op)
{
    choose_row_major(op, DNNL_ARG_SRC);
    TRY(resolve_inputs(op));
    TRY(resolve_twin(op, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_WEIGHTS));
    TRY(resolve_twin(op, DNNL_ARG_DIFF_DST, DNNL_ARG_SRC));
    return resolve_twin(op, DNNL_ARG_DIFF_SRC, DNNL_ARG_SRC);
}

static status lower_forward(const operation *op, stage_list *l)
{
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_DST);
    const ir_value x = expression_load(e, operand_of(op, DNNL_ARG_SRC));
    const ir_value slope = expression_load(e, operand_of(op, DNNL_ARG_WEIGHTS));
    expression_store(e, operand_of(op, DNNL_ARG_DST), expression_apply(e, IR_leaky_relu, x, slope));
    return lower_map(l, e);
}

static status lower_backward(const operation *op, stage_list *l)
{
    const operand weights = operand_of(op, DNNL_ARG_WEIGHTS);
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_SRC);
    int shared_axes = 0;
    for (int axis = 0; axis < e->rank; axis++)
        shared_axes |= (weights.dims[axis] != e->dims[axis]) << axis;

    const ir_value x = expression_load(e, operand_of(op, DNNL_ARG_SRC));
    const ir_value dy = expression_load(e, operand_of(op, DNNL_ARG_DIFF_DST));
    const ir_value zero = expression_constant(e, 0);
    const ir_value negative = expression_apply(e, IR_min, x, zero);
    const ir_value slope =
        expression_apply(e, IR_leaky_relu_derivative, x, expression_load(e, weights));
    expression_store(e, operand_of(op, DNNL_ARG_DIFF_SRC), expression_apply(e, IR_mul, dy, slope));
    const ir_value term =
        expression_apply(e, IR_select, expression_apply(e, IR_mul, dy, x), zero, negative);
    expression_store(e, operand_of(op, DNNL_ARG_DIFF_WEIGHTS),
                     shared_axes ? expression_reduce(e, IR_add, term) : term);
    return shared_axes ? lower_reduce(l, e, shared_axes) : lower_map(l, e);
}

const operation_type prelu_forward = {
    .kind = dnnl_prelu,
    .name = "PReLU",
    .answers = ANSWERS(prop_kind),
    .resolve = resolve_forward,
    .lower = lower_forward,
};

const operation_type prelu_backward = {
    .kind = dnnl_prelu,
    .name = "PReLU backward",
    .answers = ANSWERS(prop_kind),
    .resolve = resolve_backward,
    .lower = lower_backward,
};
