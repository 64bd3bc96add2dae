/* What matmul, inner product and convolution share: the contract step, and weights in panels. */
#pragma once

#include "ops/lowering.h"

/* Whether padding the last panel adds at most a third. */
bool fills_panels(int64_t columns, int panel);
/* For resolve(), once the weights have a layout. If that was left to the library and the engine
 * likes panels, it cuts `axis` of the weights into them. */
void choose_weight_panels(operation *op, int axis);

/* The operands of a contract step, each with the axes that ir/step.h lists for it. */
typedef struct {
    operand a, b;
    arrangement a_axes, b_axes, result_axes;
} product_operands;

/* Tells a product that has its views what the fpmath and accumulation modes allow. */
void apply_math_modes(const operation *op, contract_step *product);

/* Fills in the views of `product`, and lowers it with `e` as its epilogue. */
status lower_layer_product(const operation *op, stage_list *l, expression *e, contract_step product,
                           product_operands o);
