/* A program over operands: what a primitive computes at each index of a box. */
#pragma once

#include "lower/operand.h"

/* Each operand has the expression's rank, and on each axis its length or 1. */
typedef struct {
    int rank;
    int64_t dims[MAX_OPERAND_RANK];
    bool is_helper; /* its step does not name the primitive */
    bool is_rough;  /* see reduce_step */
    ir_program program;
    int operand_count;
    operand operands[MAX_VIEWS];
} expression;

void expression_begin(expression *e, int rank, const int64_t *dims);
/* Over the dimensions of `to`, and complete: it stores the step's result there. */
void expression_begin_storing(expression *e, operand to);

ir_value expression_load(expression *e, operand o);
void expression_store(expression *e, operand o, ir_value value);
ir_value expression_constant(expression *e, double value);
/* The sum over the axes of each index times its stride. */
ir_value expression_index(expression *e, const int64_t *strides);
/* The number of the element, in row-major order. */
ir_value expression_position(expression *e);
/* These take a contiguous vector. An offset outside it reads as 0, and is not written. */
ir_value expression_gather(expression *e, operand vector, ir_value offset);
void expression_scatter(expression *e, operand vector, ir_value offset, ir_value value);
/* What the value becomes if it is stored as `type`. */
ir_value expression_cast(expression *e, ir_value value, dtype type);
/* Result `index` of the window or contract step that the expression follows. */
ir_value expression_input(expression *e, int index);
/* Reduces over the axes that lower_reduce() is given. */
ir_value expression_reduce(expression *e, ir_op reduce_op, ir_value value);
/* expression_apply(e, IR_add, x, y) */
#define expression_apply(e, op, ...) ir_apply(&(e)->program, op, __VA_ARGS__)

/* These two add nothing to the program for a factor of 1 or a term of 0. */
ir_value expression_times(expression *e, ir_value value, double factor);
ir_value expression_plus(expression *e, ir_value value, double term);
/* A formula of x, and of as many of alpha and beta as it has operands for. */
ir_value expression_parametric(expression *e, ir_op formula, ir_value x, float alpha, float beta);
/* Spares the usual exponents the cost of pow(). */
ir_value expression_power(expression *e, ir_value base, double exponent);
ir_value expression_eltwise(expression *e, dnnl_alg_kind_t algorithm, ir_value x, float alpha,
                            float beta);
/* The same for a bare program. */
ir_value ir_eltwise(ir_program *p, dnnl_alg_kind_t algorithm, ir_value x, float alpha, float beta);
/* The formula of a dnnl_binary_* algorithm. */
ir_op binary_formula(dnnl_alg_kind_t algorithm);
