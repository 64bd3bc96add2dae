/* The GRU cells, with optional attention. The usual one resets the state and then multiplies it
 * by the candidate's weights; the linear-before-reset one resets the product. */
#include "ops/rnn/rnn.h"

enum { UPDATE, RESET, CANDIDATE, GATE_COUNT };
/* The linear-before-reset form has a bias for the candidate's recurrent product. */
enum { RECURRENT_BIAS = GATE_COUNT };

static ir_value attended(expression *e, const rnn *r, ir_value value)
{
    if (!rnn_has(r, DNNL_ARG_AUGRU_ATTENTION))
        return value;
    return MUL(value, ONE_MINUS(LOAD(now(r, sequence_of(r, DNNL_ARG_AUGRU_ATTENTION)))));
}

static ir_value open_gate(expression *e, const rnn *r, int gate)
{
    return LOGISTIC(gate_input(e, r, gate, LOAD(gate_now(r, r->products, gate))));
}

static void keep_for_training(expression *e, const rnn *r, operand o, ir_value value)
{
    if (rnn_has(r, DNNL_ARG_WORKSPACE))
        STORE(o, value);
}

/* Stores the new state, given the candidate's recurrent term. */
static void blend(expression *e, const rnn *r, ir_value update, ir_value recurrent)
{
    const ir_value candidate = TANH(gate_input(e, r, CANDIDATE, recurrent));
    const ir_value kept = attended(e, r, update);
    const ir_value old = MUL(kept, load_data(e, r, now(r, r->h_before)));
    store_data(e, r, now(r, r->h), ADD(old, MUL(candidate, ONE_MINUS(kept))));
    keep_for_training(e, r, gate_now(r, r->gates, CANDIDATE), candidate);
}

static status forward(const rnn *r)
{
    const operand before = now(r, r->h_before), after_reset = now(r, r->extra);
    matrix weights = matrix_columns(r, r->state_weights, UPDATE, 2);
    TRY(multiply(r, gate_range(r, r->products, UPDATE, 2), before, &weights));

    NEW(expression, e);
    begin_like(e, before);
    const ir_value reset = open_gate(e, r, RESET);
    store_data(e, r, after_reset, MUL(reset, load_data(e, r, before)));
    STORE(gate_now(r, r->gates, UPDATE), open_gate(e, r, UPDATE));
    keep_for_training(e, r, gate_now(r, r->gates, RESET), reset);
    TRY(lower_map(r->stages, e));

    weights = matrix_columns(r, r->state_weights, CANDIDATE, 1);
    const ir_value recurrent = begin_product(e, r, after_reset, &weights);
    blend(e, r, LOAD(gate_now(r, r->gates, UPDATE)), recurrent);
    return lower_product(r, e, after_reset, &weights);
}

static status lbr_forward(const rnn *r)
{
    TRY(multiply(r, r->products, now(r, r->h_before), &r->state_weights));
    NEW(expression, e);
    begin_like(e, now(r, r->h));
    const ir_value update = open_gate(e, r, UPDATE), reset = open_gate(e, r, RESET);
    const ir_value linear =
        plus_bias(e, r, RECURRENT_BIAS, LOAD(gate_now(r, r->products, CANDIDATE)));
    blend(e, r, update, MUL(reset, linear));
    keep_for_training(e, r, gate_now(r, r->gates, UPDATE), update);
    keep_for_training(e, r, gate_now(r, r->gates, RESET), reset);
    keep_for_training(e, r, now(r, r->extra), linear);
    return lower_map(r->stages, e);
}

/* Begins the map that undoes blend(). It gives the gradients of the update and the candidate, and
 * leaves the part of the state's that bypasses the weights. */
static void unblend(expression *e, const rnn *r, ir_value diffs[GATE_COUNT])
{
    begin_like(e, r->diff_state);
    const ir_value diff_h = state_gradient(e, r);
    const ir_value update = LOAD(gate_now(r, r->gates, UPDATE)), kept = attended(e, r, update);
    const ir_value candidate = LOAD(gate_now(r, r->gates, CANDIDATE));
    const ir_value diff_kept = MUL(diff_h, SUB(LOAD(now(r, r->h_before)), candidate));
    const ir_value diff_update = attended(e, r, diff_kept);
    const ir_value diff_candidate = MUL(diff_h, ONE_MINUS(kept));
    diffs[UPDATE] = MUL(diff_update, LOGISTIC_DERIVATIVE(update));
    diffs[CANDIDATE] = MUL(diff_candidate, TANH_DERIVATIVE(candidate));
    STORE(gate_now(r, r->diff_gates, UPDATE), diffs[UPDATE]);
    STORE(gate_now(r, r->diff_gates, CANDIDATE), diffs[CANDIDATE]);
    STORE(r->diff_state, MUL(diff_h, kept));
    if (rnn_has(r, DNNL_ARG_AUGRU_ATTENTION))
        STORE(now(r, r->diff_attention), expression_times(e, MUL(diff_kept, update), -1));
}

static status backward(const rnn *r)
{
    NEW(expression, e);
    ir_value diffs[GATE_COUNT];
    unblend(e, r, diffs);
    TRY(lower_map(r->stages, e));

    const operand diff_candidate = gate_now(r, r->diff_gates, CANDIDATE);
    matrix weights = matrix_rows(r, r->state_weights, CANDIDATE, 1);
    const ir_value diff_after_reset = begin_product(e, r, diff_candidate, &weights);
    const ir_value reset = LOAD(gate_now(r, r->gates, RESET));
    const ir_value diff_reset = MUL(diff_after_reset, LOAD(now(r, r->h_before)));
    const ir_value diff_before = MUL(diff_after_reset, reset);
    STORE(r->diff_state, ADD(diff_before, LOAD(r->diff_state)));
    STORE(gate_now(r, r->diff_gates, RESET), MUL(diff_reset, LOGISTIC_DERIVATIVE(reset)));
    TRY(lower_product(r, e, diff_candidate, &weights));

    weights = matrix_rows(r, r->state_weights, UPDATE, 2);
    return multiply_add(r, r->diff_state, gate_range(r, now(r, r->diff_gates), UPDATE, 2),
                        &weights);
}

static status lbr_backward(const rnn *r)
{
    NEW(expression, e);
    ir_value diffs[GATE_COUNT];
    unblend(e, r, diffs);
    const ir_value reset = LOAD(gate_now(r, r->gates, RESET));
    const ir_value diff_reset = MUL(diffs[CANDIDATE], LOAD(now(r, r->extra)));
    diffs[RESET] = MUL(diff_reset, LOGISTIC_DERIVATIVE(reset));
    STORE(gate_now(r, r->diff_gates, RESET), diffs[RESET]);
    diffs[CANDIDATE] = MUL(diffs[CANDIDATE], reset);
    for (int gate = 0; gate < GATE_COUNT; gate++)
        STORE(gate_now(r, r->diff_products, gate), diffs[gate]);
    TRY(lower_map(r->stages, e));
    return multiply_add(r, r->diff_state, now(r, r->diff_products), &r->state_weights);
}

static status attention_gradient(const rnn *r)
{
    if (!rnn_has(r, DNNL_ARG_AUGRU_ATTENTION))
        return dnnl_success;
    NEW(expression, e);
    begin_like(e, r->diff_attention);
    STORE(sequence_of(r, DNNL_ARG_DIFF_AUGRU_ATTENTION),
          expression_reduce(e, IR_add, LOAD(r->diff_attention)));
    return lower_reduce(r->stages, e, 1 << CHANNEL);
}

static status gradients(const rnn *r)
{
    TRY(weights_gradient(r, DNNL_ARG_DIFF_WEIGHTS_ITER, UPDATE, r->h_before,
                         gate_range(r, r->diff_gates, UPDATE, 2)));
    TRY(weights_gradient(r, DNNL_ARG_DIFF_WEIGHTS_ITER, CANDIDATE, r->extra,
                         gate_range(r, r->diff_gates, CANDIDATE, 1)));
    return attention_gradient(r);
}

static status lbr_gradients(const rnn *r)
{
    TRY(weights_gradient(r, DNNL_ARG_DIFF_WEIGHTS_ITER, UPDATE, r->h_before, r->diff_products));
    TRY(vector_gradient(r, DNNL_ARG_DIFF_BIAS, RECURRENT_BIAS,
                        gate_range(r, r->diff_products, CANDIDATE, 1), NULL));
    return attention_gradient(r);
}

const cell gru_cell = {GATE_COUNT, forward, backward, gradients};
const cell lbr_gru_cell = {GATE_COUNT, lbr_forward, lbr_backward, lbr_gradients};
