/* Recurrent primitives. layers.c walks over layers and time steps, and a cell lowers one step.
 *
 * They work on state buffers: operands of [direction, time, batch, channel] in memory of their own.
 * Each direction lies in the order in which it runs, so one launch serves both. Every row is
 * aligned, so the steps of different times differ in offsets alone, and share their kernels. */
#pragma once

#include "ops/lowering.h"

enum { DIRECTION, TIME, BATCH, CHANNEL, STATE_RANK };
/* In weights, and in state buffers that by_gate() has split, the gates take the place of time. */
enum { GATE = TIME };

enum { MAX_RNN_ARGUMENTS = 24 };

typedef struct {
    int64_t layers, directions, steps, batch;
    int64_t inputs;  /* the channels of the source */
    int64_t initial; /* those of the first state, which differ from `outputs` only with one step */
    int64_t hidden;  /* those of a gate */
    int64_t outputs; /* those of each later state: `hidden`, unless it is projected */
} rnn_shape;

/* One layer's weights: [direction, 1, k, column]. */
typedef struct {
    operand values;
    /* Of 8-bit weights: each column's sum and scale. */
    operand sums, scales;
} matrix;

typedef struct rnn rnn;

/* The cell's functions find the layer in `r`. The first two record the body of a loop over time. */
typedef struct {
    int gate_count;
    /* From `h_before` and the source's products in `gates`, to `h`. */
    status (*forward)(const rnn *r);
    /* From `diff_h` and `diff_state`, to `diff_gates` and the earlier step's `diff_state`. */
    status (*backward)(const rnn *r);
    /* After all steps: the gradients other than those of the source, its weights and its bias. */
    status (*gradients)(const rnn *r);
} cell;

extern const cell vanilla_cell, lstm_cell, gru_cell, lbr_gru_cell;

struct rnn {
    const operation *op;
    const cell *cell;
    rnn_shape shape;
    stage_list *stages;
    staged_output *arguments;                 /* in the operation's order */
    operand weight_scales, projection_scales; /* of 8-bit weights, along the channels */
    int64_t layer;
    matrix source_weights, state_weights, projection;

    /* A layer's history, which training keeps in the workspace. */
    operand x, h_before, h, c_before, c;
    operand gates; /* f32, side by side */
    operand extra; /* the state before a projection, or a GRU's candidate's recurrent term */

    /* These have one time step, which serves them all. */
    operand products, diff_state, diff_c;

    operand diff_h;         /* from the layer above */
    operand diff_gates;     /* before their activations */
    operand diff_products;  /* of the projection, or of a linear-before-reset GRU's state */
    operand diff_attention; /* each channel's share */
};

/* resolve.c */

/* Gives a zeroed struct the operation, its cell and its shape. */
void rnn_init(rnn *r, const operation *op);
rnn_shape rnn_shape_of(const operation *op);
bool rnn_has(const rnn *r, int key);

/* layers.c */

status lower_rnn_forward(const operation *op, stage_list *l);
status lower_rnn_backward(const operation *op, stage_list *l);

/* state buffers.c */

operand new_state_buffer(const rnn *r, dtype type, int64_t steps, int64_t rows, int64_t channels);
/* The bytes that hold the source and the history of `layers` layers. It leaves the history pointing
 * nowhere. */
int64_t history_size(rnn *r, int64_t layers);
/* Points the history at that of layer number `index`, within `memory`. */
void locate_history(rnn *r, operand memory, int64_t index);

/* The current time step of a state buffer, and one gate of it. */
operand now(const rnn *r, operand states);
operand gate_now(const rnn *r, operand states, int gate);
operand gate_range(const rnn *r, operand o, int first, int count);
/* Joins time and batch, as the batch. */
operand all_rows(operand states);
/* Splits `count` gates that lie side by side. `o` has one time step. */
operand by_gate(operand o, int64_t count);
operand swapped(operand o, int axis, int other);

/* Arguments, with a state buffer's axes. A sequence has one direction. */
operand sequence_of(const rnn *r, int key);
/* The current layer of any other argument: [direction, gate or 1, row, channel]. */
operand layer_of(const rnn *r, int key);
/* One gate of the bias or the peephole weights. */
operand gate_of(const rnn *r, int key, int gate);

/* Begins a helper expression with the dimensions of `o`. */
void begin_like(expression *e, operand o);
/* These two go between real numbers and sequences or states, which may be quantised. */
ir_value load_data(expression *e, const rnn *r, operand o);
void store_data(expression *e, const rnn *r, operand o, ir_value value);
/* From a sequence to a state buffer, and back. Directions that are not `side_by_side` read the same
 * channels, and are summed into them. */
status gather(const rnn *r, operand states, int key, bool side_by_side);
status scatter(const rnn *r, int key, operand states, bool side_by_side);
/* An absent argument reads as zeros, and is not written. */
status read_state(const rnn *r, operand to, int key);
status write_state(const rnn *r, int key, operand from);

/* products.c */

/* Makes the scales of 8-bit weights constants. */
void prepare_scales(rnn *r);
/* Makes the current layer's matrices, transposed for a backward pass. */
status prepare_matrices(rnn *r);
matrix matrix_columns(const rnn *r, matrix m, int first_gate, int gate_count);
matrix matrix_rows(const rnn *r, matrix m, int first_gate, int gate_count);
/* Begins an expression over the product of `a` and `m`, and gives that product in real numbers. */
ir_value begin_product(expression *e, const rnn *r, operand a, const matrix *m);
status lower_product(const rnn *r, expression *e, operand a, const matrix *m);
status multiply(const rnn *r, operand to, operand a, const matrix *m);
status multiply_add(const rnn *r, operand to, operand a, const matrix *m);
/* The source's product for a gate, plus its bias and `recurrent`. */
ir_value gate_input(expression *e, const rnn *r, int gate, ir_value recurrent);
ir_value plus_bias(expression *e, const rnn *r, int gate, ir_value value);
/* What reaches the current state from the layer above and from the next time step. */
ir_value state_gradient(expression *e, const rnn *r);

/* These sum over all time steps into gates of an argument, from `first_gate` on. */
status weights_gradient(const rnn *r, int key, int first_gate, operand inputs, operand diffs);
/* `factors` may be null. */
status vector_gradient(const rnn *r, int key, int first_gate, operand diffs,
                       const operand *factors);

/* quantization.c */

/* That there is one scale, or one for each index of the weights' axes after the input's. */
status check_weight_scales(const operation *op, int key, const rnn_scales *scales);
ir_value quantize_data(expression *e, const operation *op, ir_value value);

/* Short names for the cells' formulas. Each adds to the expression `e`, a pointer in scope. */
#define LOAD(o) expression_load(e, o)
#define STORE(o, value) expression_store(e, o, value)
#define ADD(x, y) expression_apply(e, IR_add, x, y)
#define SUB(x, y) expression_apply(e, IR_sub, x, y)
#define MUL(x, y) expression_apply(e, IR_mul, x, y)
#define TANH(x) expression_apply(e, IR_tanh, x)
#define LOGISTIC(x) expression_apply(e, IR_logistic, x)
#define ONE_MINUS(x) SUB(expression_constant(e, 1), x)
/* The slopes of those two functions where their value is y. */
#define TANH_DERIVATIVE(y) ONE_MINUS(MUL(y, y))
#define LOGISTIC_DERIVATIVE(y) MUL(y, ONE_MINUS(y))
