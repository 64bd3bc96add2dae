/* A straight-line program that runs once for each element of a step's output. */
#pragma once

#include "core/dtype.h"
#include "core/error.h"

/* The types that programs load and store. ir/conversions.h defines each. Steps see the 4-bit types
 * one to a byte. */
/* clang-format off */
#define IR_TYPES(X)                                                            \
    X(f64) X(f32) X(f16) X(bf16) X(f8_e5m2) X(f8_e4m3) X(e8m0) X(f4_e2m1)      \
    X(s32) X(s8) X(u8) X(s4) X(u4)
/* clang-format on */

/* Each formula with its number of operands. ir/formulas.h defines each. */
/* clang-format off */
#define IR_FORMULAS(X)                                                                   \
    X(add, 2) X(sub, 2) X(mul, 2) X(div, 2) X(max, 2) X(min, 2)                          \
    X(ge, 2) X(gt, 2) X(le, 2) X(lt, 2) X(eq, 2) X(ne, 2) X(select, 3)                   \
    X(less_product, 3) X(binade, 1) X(dither, 3)                                         \
    X(out_of_range, 2) X(exponent, 1) X(ldexp, 2)                                        \
    X(linear, 3) X(clip, 3) X(relu, 1) X(leaky_relu, 2) X(elu, 2) X(tanh, 1)             \
    X(square, 1) X(abs, 1) X(sqrt, 1) X(exp, 1) X(log, 1) X(pow, 3) X(round, 1)          \
    X(logistic, 1) X(hardsigmoid, 3) X(soft_relu, 2) X(swish, 2) X(hardswish, 3)         \
    X(mish, 1) X(gelu_tanh, 1) X(gelu_erf, 1) IR_DERIVATIVES(X)
/* These are in ir/derivatives.h. */
#define IR_DERIVATIVES(X)                                                                     \
    X(linear_derivative, 2) X(leaky_relu_derivative, 2) X(abs_derivative, 1) X(clip_derivative, 3)           \
    X(clip_v2_derivative, 3) X(square_derivative, 1) X(log_derivative, 1) X(pow_derivative, 3)               \
    X(sqrt_derivative, 1) X(elu_derivative, 2) X(logistic_derivative, 1) X(tanh_derivative, 1)               \
    X(soft_relu_derivative, 2) X(hardsigmoid_derivative, 3) X(hardswish_derivative, 3)                  \
    X(swish_derivative, 2) X(mish_derivative, 1) X(gelu_tanh_derivative, 1) X(gelu_erf_derivative, 1)        \
    X(exp_derivative_at_result, 1) X(sqrt_derivative_at_result, 1) X(elu_derivative_at_result, 2)       \
    X(logistic_derivative_at_result, 1) X(tanh_derivative_at_result, 1)                            \
    X(relu_state, 1) X(relu_gradient, 2)
/* clang-format on */

typedef enum {
    IR_INPUT,  /* result `index` of the step, such as a sum of products */
    IR_SCALAR, /* scalars[index] */
    IR_LOAD,   /* the element of view `index` */
    IR_STORE,  /* writes its operand to view `index`, after all loads */
    IR_REDUCE, /* folds its operand over the row with reductions[index]; only in a reduce step */
#define X(name, operands) IR_##name,
    IR_FORMULAS(X)
#undef X
} ir_op;

/* Enough for the longest chain of post-ops after any primitive. */
enum { IR_MAX_NODES = 255, IR_MAX_SCALARS = 96, IR_MAX_REDUCTIONS = 8, IR_MAX_INPUTS = 4 };

/* The position of the node that computes the value. */
typedef uint8_t ir_value;

typedef struct {
    uint8_t op;
    uint8_t index;
    ir_value operands[3];
} ir_node;

typedef struct {
    int node_count, scalar_count, reduction_count;
    bool too_long; /* a node did not fit, and the program must not run */
    ir_node nodes[IR_MAX_NODES];
    float scalars[IR_MAX_SCALARS];
    struct {
        ir_op op;  /* add, mul, max or min */
        int phase; /* how many reductions, one after another, its operand waits for */
    } reductions[IR_MAX_REDUCTIONS];
    ir_value range_check; /* 0 if there is none; see ir/range_check.h */
    int first_fallback_phase;
} ir_program;

ir_value ir_input(ir_program *p, int index);
ir_value ir_scalar(ir_program *p, float value);
ir_value ir_load(ir_program *p, int view);
void ir_store(ir_program *p, int view, ir_value value);
ir_value ir_reduce(ir_program *p, ir_op reduce_op, ir_value value);
ir_value ir_formula(ir_program *p, ir_op op, const ir_value operands[3]);
/* ir_apply(p, IR_add, x, y) */
#define ir_apply(p, op, ...) ir_formula(p, op, (const ir_value[3]){__VA_ARGS__})

int ir_operand_count(ir_op op);
const char *ir_formula_name(ir_op op);
bool ir_supports(dtype type);
/* What a fold starts from. */
float ir_identity(ir_op reduce_op);

/* Whether a node does `op` with `index`: ir_has(p, IR_LOAD, view). */
bool ir_has(const ir_program *p, ir_op op, int index);
/* Turns each node that does `op` with `index` into a leaf that does `new_op` with `new_index`. */
void ir_replace(ir_program *p, ir_op op, int index, ir_op new_op, int new_index);
/* Leaves the node in place, so that no other has to be renumbered. */
void ir_drop(ir_program *p, int node);
/* Drops the nodes that no store needs. */
void ir_prune(ir_program *p);
/* The passes over a row before the one that stores. */
int ir_phase_count(const ir_program *p);
/* Marks the nodes that pass `phase` evaluates. Earlier reductions count as known. */
void ir_mark_phase(const ir_program *p, int phase, bool needed[IR_MAX_NODES]);
