/* What matmul, inner product and convolution share: the contract step, and weights in panels. */
#pragma once

#include "ops/lowering.h"

/* Whether padding the last panel adds at most a third. */
bool fills_panels(int64_t columns, int panel);
/* The contract_step.word that a device likes for a sum of `k` terms. */
int weight_word_for(const layout_preferences *layouts, dtype a, dtype b, int64_t k);
/* For resolve(), once the weights have a layout. If that was left to the library and the engine
 * likes panels, it cuts `axis` of the weights into them, and `depth_axis` into words. */
void choose_weight_panels(operation *op, int axis, int depth_axis);

/* The operands of a contract step, each with the axes that ir/step.h lists for it. */
typedef struct {
    operand a, b;
    arrangement a_axes, b_axes, result_axes;
} product_operands;

/* Whether the step can read b in the panels that it has. */
bool lies_in_panels(const operation *op, const product_operands *o, int batch_rank);

/* Tells a product that has its views what the fpmath and accumulation modes allow. */
void apply_math_modes(const operation *op, contract_step *product);

/* Fills in the views of `product`, and lowers it with `e` as its epilogue. */
status lower_layer_product(const operation *op, stage_list *l, expression *e, contract_step product,
                           product_operands o);

/* Whether the device's steps subtract the source's zero point themselves, in a sum of so many
 * terms. All of those must have the same. */
bool step_takes_zero_point(const operation *op, dtype source, dtype weights, int64_t terms);
/* Argument `key` as a step has it, or none. */
source_zero_point step_zero_point(const operation *op, int key);
