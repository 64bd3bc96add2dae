/* A straight-line program that runs once for each element of a step's output. */
#pragma once

#include "core/dtype.h"
#include "core/error.h"

/* clang-format off */
/* The element types that programs load and store. ir/conversions.h defines each. Steps see the
 * 4-bit types one to a byte. */
#define IR_TYPES(X)                                                            \
    X(f64) X(f32) X(f16) X(bf16) X(f8_e5m2) X(f8_e4m3) X(e8m0) X(f4_e2m1)      \
    X(s64) X(s32) X(s8) X(u8) X(s4) X(u4)

/* Formulas, each with its number of operands. Those on real numbers are in ir/formulas.h and
 * ir/derivatives.h, and those on integers in ir/integer_formulas.h. */
#define IR_REAL_OR_INTEGER_FORMULAS(X)                                                    \
    X(add, 2) X(sub, 2) X(mul, 2) X(div, 2) X(max, 2) X(min, 2)                           \
    X(ge, 2) X(gt, 2) X(le, 2) X(lt, 2) X(eq, 2) X(ne, 2) X(select, 3)                    \
    X(less_product, 3) X(linear, 3) X(clip, 3) X(relu, 1) X(leaky_relu, 2)                \
    X(square, 1) X(abs, 1) X(round, 1)
#define IR_CHEAP_REAL_FORMULAS(X)                                                         \
    X(binade, 1) X(dither, 3) X(out_of_range, 2) X(exponent, 1) X(ldexp, 2)               \
    X(floor, 1) X(ceil, 1) X(trunc, 1)
#define IR_COSTLY_REAL_FORMULAS(X)                                                        \
    X(elu, 2) X(tanh, 1) X(sqrt, 1) X(exp, 1) X(log, 1) X(pow, 3) X(logistic, 1)          \
    X(hardsigmoid, 3) X(soft_relu, 2) X(swish, 2) X(hardswish, 3) X(mish, 1)              \
    X(gelu_tanh, 1) X(gelu_erf, 1) X(erf, 1) X(fmod, 2) X(sin, 1) X(cos, 1) X(tan, 1)     \
    X(asin, 1) X(acos, 1) X(atan, 1) X(sinh, 1) X(cosh, 1) X(asinh, 1) X(acosh, 1)        \
    X(atanh, 1)                                                                           \
    X(linear_derivative, 2) X(leaky_relu_derivative, 2) X(abs_derivative, 1)              \
    X(clip_derivative, 3) X(clip_v2_derivative, 3) X(square_derivative, 1)                \
    X(log_derivative, 1) X(pow_derivative, 3) X(sqrt_derivative, 1) X(elu_derivative, 2)  \
    X(logistic_derivative, 1) X(tanh_derivative, 1) X(soft_relu_derivative, 2)            \
    X(hardsigmoid_derivative, 3) X(hardswish_derivative, 3) X(swish_derivative, 2)        \
    X(mish_derivative, 1) X(gelu_tanh_derivative, 1) X(gelu_erf_derivative, 1)            \
    X(exp_derivative_at_result, 1) X(sqrt_derivative_at_result, 1)                        \
    X(elu_derivative_at_result, 2) X(logistic_derivative_at_result, 1)                    \
    X(tanh_derivative_at_result, 1) X(relu_state, 1) X(relu_gradient, 2)
/* On booleans, the bitwise ones are the logical ones. */
#define IR_CHEAP_INTEGER_FORMULAS(X)                                                      \
    X(bit_and, 2) X(bit_or, 2) X(bit_xor, 2) X(shift_left, 2) X(shift_right, 2)
#define IR_COSTLY_INTEGER_FORMULAS(X) X(quotient, 2) X(remainder, 2) X(random_bits, 3)

#define IR_REAL_FORMULAS(X) \
    IR_REAL_OR_INTEGER_FORMULAS(X) IR_CHEAP_REAL_FORMULAS(X) IR_COSTLY_REAL_FORMULAS(X)
#define IR_INTEGER_FORMULAS(X) \
    IR_REAL_OR_INTEGER_FORMULAS(X) IR_CHEAP_INTEGER_FORMULAS(X) IR_COSTLY_INTEGER_FORMULAS(X)
/* clang-format on */

typedef enum {
    IR_INPUT,  /* result `index` of the step, such as a sum of products */
    IR_SCALAR, /* scalars[index] */
    IR_LOAD,   /* the element of view `index`, which may be a run-time parameter */
    IR_INDEX,  /* the offset of that element, in a view that needs no memory */
    /* These two take an offset from the start of view `index`, and a count of elements. An offset
     * outside those reads as 0, and is not written. */
    IR_GATHER,  /* (offset, count) */
    IR_SCATTER, /* (value, offset, count); only in a map step, and no two to one place */
    IR_STORE,   /* writes its operand to view `index`, after all loads */
    IR_REDUCE,  /* reduces its operand over the row by reductions[index]; only in a reduce step */
    IR_CAST,    /* what its operand becomes if it is stored as the element type `index` */
#define X(name, operands) IR_##name,
    IR_REAL_FORMULAS(X) IR_CHEAP_INTEGER_FORMULAS(X) IR_COSTLY_INTEGER_FORMULAS(X)
#undef X
} ir_op;

/* All real nodes of one step have the same type. */
typedef enum { IR_F32, IR_F64, IR_BOOL, IR_I32, IR_I64 } ir_type;

/* Enough for the longest chain of post-ops after any primitive. */
enum { IR_MAX_NODES = 255, IR_MAX_SCALARS = 128, IR_MAX_REDUCTIONS = 8, IR_MAX_INPUTS = 4 };

/* The position of the node that computes the value. */
typedef uint8_t ir_value;

typedef struct {
    uint8_t op;
    uint8_t index;
    ir_value operands[3];
    /* These two are inferred when the step is planned; see ir/types.h. */
    uint8_t type;   /* that it computes in */
    bool saturates; /* its integer result could pass 64 bits */
} ir_node;

typedef struct {
    int node_count, scalar_count, reduction_count;
    bool too_long; /* a node did not fit, and the program must not run */
    ir_node nodes[IR_MAX_NODES];
    double scalars[IR_MAX_SCALARS];
    struct {
        ir_op op;  /* add, mul, max or min */
        int phase; /* how many reductions, one after another, its operand waits for */
    } reductions[IR_MAX_REDUCTIONS];
    ir_value range_check; /* 0 if there is none; see ir/range_check.h */
    int first_fallback_phase;
} ir_program;

ir_value ir_append(ir_program *p, ir_node node);
ir_value ir_input(ir_program *p, int index);
ir_value ir_scalar(ir_program *p, double value);
ir_value ir_load(ir_program *p, int view);
void ir_store(ir_program *p, int view, ir_value value);
ir_value ir_reduce(ir_program *p, ir_op reduce_op, ir_value value);
ir_value ir_formula(ir_program *p, ir_op op, const ir_value operands[3]);
/* ir_apply(p, IR_add, x, y) */
#define ir_apply(p, op, ...) ir_formula(p, op, (const ir_value[3]){__VA_ARGS__})

int ir_operand_count(ir_op op);
const char *ir_op_name(ir_op op);
/* In about the time of an addition. 0 unless it is a formula. */
int ir_cost(ir_op op);
bool ir_takes_reals(ir_op op);
bool ir_takes_integers(ir_op op);

/* A function of its operands alone. */
static inline bool ir_is_formula(ir_op op)
{
    return op >= IR_CAST;
}

static inline bool ir_has_view(ir_op op)
{
    return op >= IR_LOAD && op <= IR_STORE;
}

static inline bool ir_writes(ir_op op)
{
    return op == IR_STORE || op == IR_SCATTER;
}

/* Whether primitives take tensors of this type. */
bool ir_supports(dtype type);
/* What a reduction starts from. */
float ir_identity(ir_op reduce_op);

/* Whether a node does `op` with `index`: ir_has(p, IR_LOAD, view). */
bool ir_has(const ir_program *p, ir_op op, int index);
/* Its stores and scatters. */
int ir_count_writes(const ir_program *p);
/* The passes over a row before the one that stores. */
int ir_phase_count(const ir_program *p);
