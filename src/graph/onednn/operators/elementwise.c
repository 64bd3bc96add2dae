#include "graph/onednn/call.h"

/* The formula with the op's parameters. `formula` may be a derivative. */
static term *activation(const op_call *c, ir_op formula, term *x)
{
    const graph_op *op = c->op;
    switch (formula) {
    case IR_clip:
    case IR_clip_v2_derivative:
        return term_parametric(formula, x, attr_real(op, ATTR(min), 0),
                               attr_real(op, ATTR(max), 0));
    case IR_hardswish:
    case IR_hardswish_derivative:
        return term_parametric(formula, x, 1.0F / 6, 0.5);
    case IR_soft_relu:
    case IR_soft_relu_derivative:
        return term_parametric(formula, x, attr_real(op, ATTR(beta), 1), 0);
    case IR_pow:
        return term_parametric(formula, x, 1, attr_real(op, ATTR(beta), 1));
    case IR_gelu_erf:
        return term_unary(attr_is(op, ATTR(mode), "gelu_tanh") ? IR_gelu_tanh : formula, x);
    case IR_gelu_erf_derivative:
        return term_unary(attr_is(op, ATTR(mode), "gelu_tanh") ? IR_gelu_tanh_derivative : formula,
                          x);
    default:
        return term_parametric(formula, x, attr_real(op, ATTR(alpha), 0),
                               attr_real(op, ATTR(beta), 0));
    }
}

static void unary(op_call *c)
{
    c->out[0] = activation(c, c->variant, c->in[0]);
}

static ir_op at_result(ir_op derivative)
{
    switch (derivative) {
    case IR_elu_derivative:
        return IR_elu_derivative_at_result;
    case IR_logistic_derivative:
        return IR_logistic_derivative_at_result;
    case IR_sqrt_derivative:
        return IR_sqrt_derivative_at_result;
    case IR_tanh_derivative:
        return IR_tanh_derivative_at_result;
    default:
        return derivative;
    }
}

static void gradient(op_call *c)
{
    expect_shape(c->in[1], "diff_dst", &c->in[0]->shape);
    const ir_op derivative =
        attr_flag(c->op, ATTR(use_dst), true) ? at_result(c->variant) : (ir_op)c->variant;
    c->out[0] = term_mul(c->in[1], activation(c, derivative, c->in[0]));
}

static void reciprocal(op_call *c)
{
    c->out[0] = term_div(term_number(c->in[0], 1), c->in[0]);
}

static void check_broadcast(const op_call *c)
{
    for (int i = 1; i < c->op->input_count && attr_is(c->op, ATTR(auto_broadcast), "none"); i++)
        expect_shape(c->in[i], "an input that may not broadcast", &c->in[0]->shape);
}

static void binary(op_call *c)
{
    check_broadcast(c);
    c->out[0] = term_formula(c->variant, element_type_of(c->op->outputs[0].data_type), c->in[0],
                             c->in[1], NULL);
}

static void squared_difference(op_call *c)
{
    check_broadcast(c);
    c->out[0] = term_unary(IR_square, term_sub(c->in[0], c->in[1]));
}

static void choose(op_call *c)
{
    check_broadcast(c);
    c->out[0] = term_formula(IR_select, element_type_of(c->op->outputs[0].data_type), c->in[1],
                             c->in[2], c->in[0]);
}

static void bias_add(op_call *c)
{
    c->out[0] =
        term_add(c->in[0], term_per_axis(c->in[1], c->in[0], axis_of_channels(c, c->in[0])));
}

static term *slopes_of(const op_call *c)
{
    term *x = c->in[0], *slopes = c->in[1];
    if (slopes->shape.rank == 1 && x->shape.rank > 1 &&
        attr_flag(c->op, ATTR(per_channel_broadcast), true))
        return term_per_axis(slopes, x, axis_of_channels(c, x));
    term_broadcast(slopes, x->shape);
    while (slopes->shape.rank < x->shape.rank)
        slopes = term_regroup(slopes, 0, 0, SHAPE(1));
    return slopes;
}

static void prelu(op_call *c)
{
    c->out[0] = term_binary(IR_leaky_relu, c->in[0], slopes_of(c));
}

static void prelu_backward(op_call *c)
{
    term *x = c->in[0], *slopes = slopes_of(c), *dy = c->in[2];
    expect_shape(dy, "diff_dst", &x->shape);
    c->out[0] = term_mul(dy, term_binary(IR_leaky_relu_derivative, x, slopes));
    int axes = 0;
    for (int axis = 0; axis < x->shape.rank; axis++)
        axes |= (dim(slopes, axis) == 1) << axis;
    term *shares = term_mul(term_widen(dy), term_parametric(IR_min, x, 0, 0));
    c->out[1] = term_reshape(term_reduce(REDUCE_SUM, shares, axes), c->in[1]->shape);
}

/* It drops the elements that a primitive's dropout attribute would. */
static void dropout(op_call *c)
{
    term *x = c->in[0], *scalars[3];
    for (int i = 0; i < 3; i++)
        scalars[i] = term_reshape(c->in[1 + i], (shape){0});
    term *positions = term_add(term_positions(c->graph, x->shape), scalars[1]);
    term *bits =
        term_formula(IR_random_bits, anydnn_s64, scalars[0], term_number(positions, 0), positions);
    term *high = term_parametric(IR_shift_right, bits, 8, 0), *chance = term_widen(scalars[2]);
    term *uniform = term_formula(IR_mul, anydnn_f32, high, term_number(chance, 0x1p-24), NULL);
    term *kept = term_div(x, term_sub(term_number(chance, 1), chance));
    c->out[0] = term_select(term_compare(IR_ge, uniform, chance), kept, term_number(x, 0));
}

#define GELU_MODES "gelu_erf gelu_tanh"

const op_schema elementwise_schemas[] = {
    {OP(abs), "T", "T", "", unary, IR_abs},
    {OP(clamp), "T", "T", "min max", unary, IR_clip},
    {OP(elu), "T", "T", "alpha", unary, IR_elu},
    {OP(exp), "T", "T", "", unary, IR_exp},
    {OP(gelu), "T", "T", "", unary, IR_gelu_erf, GELU_MODES},
    {OP(hard_sigmoid), "T", "T", "alpha beta", unary, IR_hardsigmoid},
    {OP(hard_swish), "T", "T", "", unary, IR_hardswish},
    {OP(leaky_relu), "T", "T", "alpha", unary, IR_leaky_relu},
    {OP(log), "T", "T", "", unary, IR_log},
    {OP(mish), "T", "T", "", unary, IR_mish},
    {OP(pow), "T", "T", "beta", unary, IR_pow},
    {OP(reciprocal), "T", "T", "", reciprocal},
    {OP(relu), "T", "T", "", unary, IR_relu},
    {OP(round), "T", "T", "", unary, IR_round},
    {OP(sigmoid), "T", "T", "", unary, IR_logistic},
    {OP(softplus), "T", "T", "", unary, IR_soft_relu},
    {OP(sqrt), "T", "T", "", unary, IR_sqrt},
    {OP(square), "T", "T", "", unary, IR_square},
    {OP(tanh), "T", "T", "", unary, IR_tanh},

    {OP(abs_backward), "TT", "T", "", gradient, IR_abs_derivative},
    {OP(clamp_backward), "TT", "T", "min max", gradient, IR_clip_v2_derivative},
    {OP(elu_backward), "TT", "T", "alpha", gradient, IR_elu_derivative},
    {OP(gelu_backward), "TT", "T", "", gradient, IR_gelu_erf_derivative, GELU_MODES},
    {OP(hard_sigmoid_backward), "TT", "T", "alpha beta", gradient, IR_hardsigmoid_derivative},
    {OP(hard_swish_backward), "TT", "T", "", gradient, IR_hardswish_derivative},
    {OP(mish_backward), "TT", "T", "", gradient, IR_mish_derivative},
    {OP(relu_backward), "TT", "T", "", gradient, IR_leaky_relu_derivative},
    {OP(sigmoid_backward), "TT", "T", "", gradient, IR_logistic_derivative},
    {OP(softplus_backward), "TT", "T", "", gradient, IR_soft_relu_derivative},
    {OP(sqrt_backward), "TT", "T", "", gradient, IR_sqrt_derivative},
    {OP(tanh_backward), "TT", "T", "", gradient, IR_tanh_derivative},

    {OP(add), "NN", "N", "", binary, IR_add},
    {OP(subtract), "NN", "N", "", binary, IR_sub},
    {OP(multiply), "FF", "F", "", binary, IR_mul},
    {OP(divide), "FF", "F", "", binary, IR_div},
    {OP(maximum), "TT", "T", "", binary, IR_max},
    {OP(minimum), "TT", "T", "", binary, IR_min},
    {OP(greater_equal), "NN", "B", "", binary, IR_ge},
    {OP(squared_difference), "TT", "T", "", squared_difference},
    {OP(select), "BFF", "F", "", choose},
    {OP(bias_add), "TF", "T", "", bias_add},
    {OP(prelu), "TT", "T", "", prelu},
    {OP(prelu_backward), "TTT", "TT", "", prelu_backward},
    {OP(dropout), "TLLF", "T", "", dropout},
    {0},
};
