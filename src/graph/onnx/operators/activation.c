#include "graph/onnx/call.h"

static double alpha(const call *c, double otherwise)
{
    return real_attribute(c, "alpha", otherwise);
}

static void leaky_relu(call *c)
{
    c->out[0] = term_parametric(IR_leaky_relu, c->in[0], alpha(c, 0.01), 0);
}

static void prelu(call *c)
{
    c->out[0] = term_binary(IR_leaky_relu, c->in[0], term_broadcast(c->in[1], c->in[0]->shape));
}

static void elu(call *c)
{
    c->out[0] = term_parametric(IR_elu, c->in[0], alpha(c, 1), 0);
}

static void selu(call *c)
{
    c->out[0] = term_times(term_parametric(IR_elu, c->in[0], alpha(c, 1.6732631921768188), 0),
                           real_attribute(c, "gamma", 1.0507010221481323));
}

static void celu(call *c)
{
    term *x = c->in[0], *scale = term_number(x, alpha(c, 1));
    term *curve = term_mul(term_plus(term_unary(IR_exp, term_div(x, scale)), -1), scale);
    if (alpha(c, 1) > 0)
        curve = term_binary(IR_elu, term_div(x, scale), scale);
    c->out[0] = term_select(term_is(IR_gt, x, 0), x, curve);
}

static void thresholded_relu(call *c)
{
    term *x = c->in[0];
    c->out[0] = term_select(term_is(IR_gt, x, alpha(c, 1)), x, term_number(x, 0));
}

static void shrink(call *c)
{
    const double limit = real_attribute(c, "lambd", 0.5), bias = real_attribute(c, "bias", 0);
    term *x = c->in[0];
    term *above = term_select(term_is(IR_gt, x, limit), term_plus(x, -bias), term_number(x, 0));
    c->out[0] = term_select(term_is(IR_lt, x, -limit), term_plus(x, bias), above);
}

static void hard_sigmoid(call *c)
{
    c->out[0] =
        term_parametric(IR_hardsigmoid, c->in[0], alpha(c, 0.2), real_attribute(c, "beta", 0.5));
}

static void hard_swish(call *c)
{
    c->out[0] = term_parametric(IR_hardswish, c->in[0], 1.0 / 6, 0.5);
}

static void with_alpha(call *c)
{
    c->out[0] = term_parametric(c->variant, c->in[0], alpha(c, 1), 0);
}

static void softsign(call *c)
{
    c->out[0] = term_div(c->in[0], term_plus(term_unary(IR_abs, c->in[0]), 1));
}

static void gelu(call *c)
{
    const ir_op op = CHOICE(c, "approximate", "none", "tanh") ? IR_gelu_tanh : c->variant;
    c->out[0] = term_unary(op, c->in[1] ? term_add(c->in[0], c->in[1]) : c->in[0]);
}

static void quick_gelu(call *c)
{
    c->out[0] = term_parametric(IR_swish, c->in[0], alpha(c, 1.702), 0);
}

static void gated_swish(call *c)
{
    c->out[0] = term_mul(term_parametric(IR_swish, c->in[0], alpha(c, 1), 0), c->in[1]);
}

const onnx_operator activation_operators[] = {
    {"LeakyRelu", 1, "F", 1, "alpha", leaky_relu},
    {"PRelu", 7, "NN", 1, "", prelu},
    {"Elu", 1, "F", 1, "alpha", elu},
    {"Selu", 6, "F", 1, "alpha gamma", selu},
    {"Celu", 12, "F", 1, "alpha", celu},
    {"ThresholdedRelu", 10, "F", 1, "alpha", thresholded_relu},
    {"Shrink", 9, "F", 1, "bias lambd", shrink},
    {"HardSigmoid", 1, "F", 1, "alpha beta", hard_sigmoid},
    {"HardSwish", 14, "F", 1, "", hard_swish},
    {"Softplus", 1, "F", 1, "", with_alpha, IR_soft_relu},
    {"Softsign", 1, "F", 1, "", softsign},
    {"Mish", 18, "F", 1, "", with_alpha, IR_mish},
    {"Swish", 24, "F", 1, "alpha", with_alpha, IR_swish},
    {"SwiGLU", 28, "FF", 1, "alpha", gated_swish},
    {"Gelu", 20, "F", 1, "approximate=none|tanh", gelu, IR_gelu_erf},
    {0},
};

const onnx_operator microsoft_activation_operators[] = {
    {"Gelu", 1, "F", 1, "", gelu, IR_gelu_erf},
    {"BiasGelu", 1, "FF", 1, "", gelu, IR_gelu_erf},
    {"FastGelu", 1, "Ff", 1, "", gelu, IR_gelu_tanh},
    {"QuickGelu", 1, "F", 1, "alpha", quick_gelu},
    {0},
};
