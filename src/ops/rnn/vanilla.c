/* The cell of one gate. Its history keeps the gate before the activation. */
#include "ops/rnn/rnn.h"

static ir_value activate(expression *e, const rnn *r, ir_value x)
{
    const operation_settings *s = &r->op->settings;
    return expression_eltwise(e, s->activation, x, s->alpha, s->beta);
}

static status forward(const rnn *r)
{
    const operand before = now(r, r->h_before);
    NEW(expression, e);
    const ir_value x = gate_input(e, r, 0, begin_product(e, r, before, &r->state_weights));
    if (rnn_has(r, DNNL_ARG_WORKSPACE))
        STORE(now(r, r->gates), x);
    store_data(e, r, now(r, r->h), activate(e, r, x));
    return lower_product(r, e, before, &r->state_weights);
}

static ir_value derivative(expression *e, const rnn *r, ir_value x)
{
    const operation_settings *s = &r->op->settings;
    if (s->activation == dnnl_eltwise_relu)
        return expression_parametric(e, IR_leaky_relu_derivative, x, s->alpha, 0);
    const ir_value y = activate(e, r, x);
    return s->activation == dnnl_eltwise_tanh ? TANH_DERIVATIVE(y) : LOGISTIC_DERIVATIVE(y);
}

static status backward(const rnn *r)
{
    const operand diff_gate = now(r, r->diff_gates);
    NEW(expression, e);
    begin_like(e, diff_gate);
    const ir_value diff_h = state_gradient(e, r);
    STORE(diff_gate, MUL(diff_h, derivative(e, r, LOAD(now(r, r->gates)))));
    TRY(lower_map(r->stages, e));
    return multiply(r, r->diff_state, diff_gate, &r->state_weights);
}

static status gradients(const rnn *r)
{
    return weights_gradient(r, DNNL_ARG_DIFF_WEIGHTS_ITER, 0, r->h_before, r->diff_gates);
}

const cell vanilla_cell = {1, forward, backward, gradients};
