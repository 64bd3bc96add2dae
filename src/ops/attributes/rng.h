/* Dropout and stochastic rounding. An element's random number depends on the seed and on its place
 * in row-major order, and so not on the layout or the engine. */
#pragma once

#include "ops/lowering.h"

/* These add the attributes' arguments. */
status resolve_dropout(operation *op);
status resolve_rounding(operation *op);

/* Gives `op` the temporary that fuse_dropout() reads, if it has dropout. */
status draw_dropout_uniforms(operation *op, stage_list *l);
ir_value fuse_dropout(expression *e, const operation *op, ir_value value, ir_value *is_kept);

bool rounds_stochastically(const operation *op, int key);
/* Rounds `value` to the type of argument `key`, whose dimensions the expression has. */
status round_stochastically(expression *e, const operation *op, stage_list *l, int key,
                            ir_value *value);
