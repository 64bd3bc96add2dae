/* The LSTM cell, with optional peepholes and projection. */
#include "ops/rnn/rnn.h"

enum { INPUT, FORGET, CANDIDATE, OUTPUT, GATE_COUNT };

static bool is_projected(const rnn *r)
{
    return rnn_has(r, DNNL_ARG_WEIGHTS_PROJECTION);
}

/* The candidate has none. */
static int peephole_of(int gate)
{
    return gate == OUTPUT ? 2 : gate;
}

static ir_value plus_peephole(expression *e, const rnn *r, int gate, ir_value sum, ir_value seen)
{
    if (!rnn_has(r, DNNL_ARG_WEIGHTS_PEEPHOLE))
        return sum;
    return ADD(sum, MUL(seen, LOAD(gate_of(r, DNNL_ARG_WEIGHTS_PEEPHOLE, peephole_of(gate)))));
}

static ir_value open_gate(expression *e, const rnn *r, int gate, ir_value c)
{
    const ir_value x = gate_input(e, r, gate, LOAD(gate_now(r, r->products, gate)));
    const ir_value y = gate == CANDIDATE ? TANH(x) : LOGISTIC(plus_peephole(e, r, gate, x, c));
    if (rnn_has(r, DNNL_ARG_WORKSPACE))
        STORE(gate_now(r, r->gates, gate), y);
    return y;
}

static status forward(const rnn *r)
{
    TRY(multiply(r, r->products, now(r, r->h_before), &r->state_weights));
    const operand h = now(r, is_projected(r) ? r->extra : r->h);
    NEW(expression, e);
    begin_like(e, h);
    const ir_value c_before = LOAD(now(r, r->c_before));
    const ir_value input = open_gate(e, r, INPUT, c_before);
    const ir_value kept = MUL(open_gate(e, r, FORGET, c_before), c_before);
    const ir_value c = ADD(kept, MUL(input, open_gate(e, r, CANDIDATE, c_before)));
    const ir_value output = open_gate(e, r, OUTPUT, c);
    STORE(now(r, r->c), c);
    store_data(e, r, h, MUL(output, TANH(c)));
    TRY(lower_map(r->stages, e));
    return is_projected(r) ? multiply(r, now(r, r->h), h, &r->projection) : dnnl_success;
}

/* Leaves the gradient of the state before its projection in `products`. */
static status unproject(const rnn *r)
{
    const operand diff = now(r, r->diff_products);
    NEW(expression, e);
    begin_like(e, diff);
    STORE(diff, state_gradient(e, r));
    TRY(lower_map(r->stages, e));
    return multiply(r, r->products, diff, &r->projection);
}

/* From the gradient of a gate whose value is y, to that before its activation. */
static ir_value close_gate(expression *e, const rnn *r, int gate, ir_value y, ir_value diff_y)
{
    const ir_value diff =
        MUL(diff_y, gate == CANDIDATE ? TANH_DERIVATIVE(y) : LOGISTIC_DERIVATIVE(y));
    STORE(gate_now(r, r->diff_gates, gate), diff);
    return diff;
}

static status backward(const rnn *r)
{
    if (is_projected(r))
        TRY(unproject(r));
    NEW(expression, e);
    begin_like(e, r->diff_c);
    ir_value y[GATE_COUNT];
    for (int gate = 0; gate < GATE_COUNT; gate++)
        y[gate] = LOAD(gate_now(r, r->gates, gate));
    const ir_value diff_h = is_projected(r) ? LOAD(r->products) : state_gradient(e, r);
    const ir_value squashed = TANH(LOAD(now(r, r->c)));
    const ir_value diff_output = close_gate(e, r, OUTPUT, y[OUTPUT], MUL(diff_h, squashed));

    ir_value diff_c = MUL(diff_h, MUL(y[OUTPUT], TANH_DERIVATIVE(squashed)));
    diff_c = plus_peephole(e, r, OUTPUT, ADD(diff_c, LOAD(r->diff_c)), diff_output);
    close_gate(e, r, CANDIDATE, y[CANDIDATE], MUL(diff_c, y[INPUT]));
    const ir_value diff_input = close_gate(e, r, INPUT, y[INPUT], MUL(diff_c, y[CANDIDATE]));
    const ir_value diff_forget =
        close_gate(e, r, FORGET, y[FORGET], MUL(diff_c, LOAD(now(r, r->c_before))));

    diff_c = plus_peephole(e, r, INPUT, MUL(diff_c, y[FORGET]), diff_input);
    STORE(r->diff_c, plus_peephole(e, r, FORGET, diff_c, diff_forget));
    TRY(lower_map(r->stages, e));
    return multiply(r, r->diff_state, now(r, r->diff_gates), &r->state_weights);
}

static status gradients(const rnn *r)
{
    if (is_projected(r))
        TRY(weights_gradient(r, DNNL_ARG_DIFF_WEIGHTS_PROJECTION, 0, r->extra, r->diff_products));
    for (int gate = 0; gate < GATE_COUNT; gate++)
        if (gate != CANDIDATE)
            TRY(vector_gradient(r, DNNL_ARG_DIFF_WEIGHTS_PEEPHOLE, peephole_of(gate),
                                gate_range(r, r->diff_gates, gate, 1),
                                gate == OUTPUT ? &r->c : &r->c_before));
    return weights_gradient(r, DNNL_ARG_DIFF_WEIGHTS_ITER, 0, r->h_before, r->diff_gates);
}

const cell lstm_cell = {GATE_COUNT, forward, backward, gradients};
