/* RNN, GRU and LSTM, in the form that the recurrent primitive takes. */
#include "graph/onnx/operators/indexing.h"

#include <string.h>

typedef struct {
    int count;
    int64_t order[4]; /* ONNX's gate for each of oneDNN's */
} gate_list;

static const gate_list gates_of[] = {{1, {0}}, {3, {0, 1, 2}}, {4, {0, 2, 3, 1}}};
enum { VANILLA, GRU, LSTM };

/* [directions, gates * hidden, ...] as [1, directions, gate, hidden, ...], in oneDNN's order. */
static term *by_gate(term *x, gate_list gates, shape expected)
{
    term *order = integer_vector(x->graph, gates.order, gates.count);
    return term_take(term_reshape(x, expected), 2, order);
}

/* oneDNN has one bias for each gate, and a fourth for a GRU that resets after its product. */
static term *bias_of(const call *c, int64_t directions, int64_t hidden, bool resets_last)
{
    const gate_list gates = gates_of[c->variant];
    const shape one = SHAPE(1, directions, gates.count, hidden);
    term *both =
        c->in[3] ? term_reshape(term_widen(c->in[3]), SHAPE(directions, 2, gates.count * hidden))
                 : term_fill(c->graph, anydnn_f32, SHAPE(directions, 2, gates.count * hidden), 0);
    term *input = by_gate(term_part(both, 1, 0, 1), gates, one),
         *state = by_gate(term_part(both, 1, 1, 1), gates, one);
    term *sum = term_add(input, state);
    if (!resets_last)
        return sum;
    return term_concat(
        (term *[]){term_part(sum, 2, 0, 2), term_part(input, 2, 2, 1), term_part(state, 2, 2, 1)},
        3, 2);
}

static term *initial_state(const call *c, term *given, shape s, bool has_batch_first)
{
    if (!given)
        return term_fill(c->graph, c->in[0]->type, s, 0);
    require_rank(given, "an initial state", 3, 3);
    return term_reshape(term_move_axis(given, 0, has_batch_first), s);
}

/* The sequence is [time, batch, direction, hidden], and the states [direction, batch, hidden]. */
typedef struct {
    term *sequence, *states[2];
} layer_outputs;

enum { FORWARD, REVERSE, BIDIRECTIONAL };

static layer_outputs run_layer(const call *c, term **operands, int way)
{
    const bool resets_last = integer_attribute(c, "linear_before_reset", 0);
    const dnnl_alg_kind_t cells[] = {
        dnnl_vanilla_rnn, resets_last ? dnnl_lbr_gru : dnnl_vanilla_gru, dnnl_vanilla_lstm};
    const bool rectifies = strncmp(text_attribute(c, "activations", ""), "Relu", 4) == 0;
    const dnnl_alg_kind_t activation = rectifies ? dnnl_eltwise_relu : dnnl_eltwise_tanh;
    const term *x = operands[RNN_SEQUENCE], *state = operands[RNN_STATE];
    const shape sequence = SHAPE(dim(x, 0), dim(x, 1), dim(state, 1), dim(state, 3));
    const int states = 1 + (c->variant == LSTM);
    const int64_t outputs = shape_count(&sequence), each = term_count(state);
    term *all = term_intern(
        c->graph, &(term){TERM_RNN, x->type, SHAPE(outputs + states * each), RNN_OPERANDS, operands,
                          .p.rnn = {cells[c->variant], c->variant == VANILLA ? activation : 0,
                                    dnnl_unidirectional_left2right + way}});
    layer_outputs y = {term_reshape(term_part(all, 0, 0, outputs), sequence)};
    for (int i = 0; i < states; i++)
        y.states[i] = term_reshape(term_part(all, 0, outputs + i * each, each),
                                   SHAPE(dim(state, 1), dim(x, 1), dim(state, 3)));
    return y;
}

/* Gives an LSTM one more input, which is 1 in the padding. Its weights shut the input gate and open
 * the forget gate, so that the cell keeps its state to the end. */
static void freeze_cell(term **operands, term *is_inside)
{
    static const double shut[] = {-6e4, 6e4, 0, 0};
    term *x = operands[RNN_SEQUENCE], *weights = operands[RNN_WEIGHTS];
    shape column = weights->shape;
    column.dims[4] = 1;
    term *gates = term_cast(real_table(x, SHAPE(COUNT(shut), 1, 1), shut), weights->type);
    operands[RNN_WEIGHTS] = term_concat((term *[]){weights, term_broadcast(gates, column)}, 2, 4);
    operands[RNN_SEQUENCE] = term_concat(
        (term *[]){x, term_select(is_inside, term_number(x, 0), term_number(x, 1))}, 2, 2);
}

/* One direction, over sequences whose `lengths` are [1, batch, 1]. One of length 0 ends in zeros.
 */
static layer_outputs run_padded(const call *c, term *const *both, int direction, bool is_reversed,
                                term *lengths)
{
    term *x = both[RNN_SEQUENCE], *zero = term_number(x, 0), *operands[RNN_OPERANDS];
    term *is_inside = term_compare(IR_lt, term_indices(c->graph, &x->shape, 0), lengths);
    for (int i = 0; i < RNN_OPERANDS; i++)
        operands[i] = i != RNN_SEQUENCE && both[i] ? term_part(both[i], 1, direction, 1) : NULL;
    x = is_reversed ? reverse_within(x, 0, lengths) : x;
    operands[RNN_SEQUENCE] = term_select(is_inside, x, zero);
    if (c->variant == LSTM)
        freeze_cell(operands, is_inside);
    layer_outputs y = run_layer(c, operands, FORWARD);
    term *rows = term_select(is_inside, term_regroup(y.sequence, 2, 3, (shape){0}), zero);
    term *lasts = term_unary(IR_relu, term_plus(lengths, -1));
    y.states[0] = term_take_along(rows, 0, term_broadcast(lasts, y.states[0]->shape));
    if (y.states[1])
        y.states[1] = term_select(term_is(IR_gt, lengths, 0), y.states[1], zero);
    y.sequence =
        term_regroup(is_reversed ? reverse_within(rows, 0, lengths) : rows, 2, 2, SHAPE(1));
    return y;
}

static layer_outputs run_with_lengths(const call *c, term **operands, int way)
{
    const term *x = operands[RNN_SEQUENCE];
    term *lengths =
        term_reshape(checked_indices(c, c->in[4], dim(x, 0) + 1, false), SHAPE(1, dim(x, 1), 1));
    layer_outputs y = run_padded(c, operands, 0, way == REVERSE, lengths);
    if (way != BIDIRECTIONAL)
        return y;
    const layer_outputs back = run_padded(c, operands, 1, true, lengths);
    y.sequence = term_concat((term *[]){y.sequence, back.sequence}, 2, 2);
    for (int i = 0; i < 2 && y.states[i]; i++)
        y.states[i] = term_concat((term *[]){y.states[i], back.states[i]}, 2, 0);
    return y;
}

static void recurrent(call *c)
{
    for (int i = 0; i < 3; i++)
        require_rank(c->in[i], "the input or a weight tensor", 3, 3);
    const bool has_batch_first = integer_attribute(c, "layout", 0);
    const bool resets_last = integer_attribute(c, "linear_before_reset", 0);
    const gate_list gates = gates_of[c->variant];
    const int way = CHOICE(c, "direction", "forward", "reverse", "bidirectional");
    term *x = term_move_axis(c->in[0], 0, has_batch_first);
    const int64_t directions = way == BIDIRECTIONAL ? 2 : 1, hidden = dim(c->in[2], 2);
    const shape state = SHAPE(1, directions, dim(x, 1), hidden);
    if (term_count(x) == 0 || hidden == 0)
        refuse(c->graph, "the input or the state is empty");
    term *operands[RNN_OPERANDS] = {
        x,
        by_gate(c->in[1], gates, SHAPE(1, directions, gates.count, hidden, dim(x, 2))),
        by_gate(c->in[2], gates, SHAPE(1, directions, gates.count, hidden, hidden)),
        bias_of(c, directions, hidden, resets_last),
        initial_state(c, c->in[5], state, has_batch_first),
        c->variant == LSTM ? initial_state(c, c->in[6], state, has_batch_first) : NULL,
        c->in[7] ? by_gate(c->in[7], (gate_list){3, {0, 2, 1}}, SHAPE(1, directions, 3, hidden))
                 : NULL};
    const layer_outputs y = (c->in[4] ? run_with_lengths : run_layer)(c, operands, way);
    c->out[0] =
        has_batch_first ? term_move_axis(y.sequence, 0, 1) : term_move_axis(y.sequence, 1, 2);
    for (int i = 0; i < 2 && y.states[i]; i++)
        c->out[1 + i] = term_move_axis(y.states[i], 0, has_batch_first);
}

#define RECURRENT "direction=forward|reverse|bidirectional hidden_size layout "

const onnx_operator recurrent_operators[] = {
    {"RNN", 7, "HHHhih", 2, RECURRENT "activations=Tanh|Tanh,Tanh|Relu|Relu,Relu", recurrent,
     VANILLA},
    {"GRU", 7, "HHHhih", 2,
     RECURRENT "linear_before_reset activations=Sigmoid,Tanh|Sigmoid,Tanh,Sigmoid,Tanh", recurrent,
     GRU},
    {"LSTM", 7, "HHHhihhh", 3,
     RECURRENT "input_forget=0 activations=Sigmoid,Tanh,Tanh|Sigmoid,Tanh,Tanh,Sigmoid,Tanh,Tanh",
     recurrent, LSTM},
    {0},
};
