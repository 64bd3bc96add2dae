/* A matmul's source and weights, from how they are stored to what a contract step multiplies. */
#pragma once

#include "ops/lowering.h"

typedef struct {
    int key;
    int summed_axis;
    operand elements;
    bool is_scaled; /* its scales are in the elements already */
} matmul_operand;

matmul_operand matmul_operand_of(const operation *op, int key);
/* Whether argument `key`, its scales or zero points, varies along the sum. */
bool varies_along_sum(const operation *op, const matmul_operand *f, int key);

/* Whether only the weights are quantised, and in a way that a quantised contract step describes. */
bool takes_packed_weights(const operation *op);
/* Leaves to `product` the weights' zero points, and the scales that vary along the sum. */
status describe_packed_weights(const operation *op, matmul_operand *weights,
                               contract_step *product);

/* Dequantises into scratch memory what cannot wait until after the sum, and gives both factors one
 * type where that pays. `sum` is then the product of the elements less their zero points, in `e`,
 * if the step has `in_step`. */
status prepare_operands(const operation *op, stage_list *l, matmul_operand f[2], expression *e,
                        ir_value *sum, source_zero_point *in_step);
