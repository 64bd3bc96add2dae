/* How far a correct implementation, computing in f32, may differ from the exact result. */
#pragma once

#include "support/problem.h"

/* A result x is below `magnitude`, and off by at most absolute + relative * |x|. */
typedef struct {
    double magnitude, absolute, relative;
} accuracy;

/* Of the whole problem, before the rounding to the destination's type. */
accuracy problem_accuracy(const problem *p);
bool accuracy_is_exact(accuracy a);

accuracy accuracy_of_input(const problem *p, int key);
accuracy accuracy_after_eltwise(const problem *p, accuracy in, const post_op *function);
accuracy accuracy_after_binary(const problem *p, accuracy in, dnnl_alg_kind_t algorithm,
                               const operand *other);
/* Of a sum of `depth` (K) products of the source and the weights. */
accuracy accuracy_of_products(const problem *p, int64_t depth);
/* The same for any two operands, of which the second has mean zero. */
accuracy accuracy_of_products_of(const problem *p, int first, int second, int64_t depth);
accuracy accuracy_of_layer_gradients(const problem *p);

/* A bound on the function's slope; infinite if it jumps, has a pole or grows faster than a line. */
double eltwise_max_slope(const post_op *function);
