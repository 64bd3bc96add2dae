/* Attributes: the arguments that they add, and the nodes that they add to an expression. */
#pragma once

#include "ops/expression.h"

/* For resolve(): takes the scales of argument `key`, if it has any, provided that they vary only
 * along the axes in `mask`. Scales and zero points that no call took are declined. */
status accept_scales(operation *op, int key, int mask);
/* Runs after resolve(). Adds the post-ops' arguments, and declines whatever is not served. */
status resolve_attributes(operation *op);

/* Whether a product of these two may round them. */
bool allows_tf32(const operation *op, const view *a, const view *b);

/* Multiplies by the scales of `key`, if it has any. The expression has that argument's axes. */
ir_value fuse_scales(expression *e, const operation *op, int key, ir_value value);
/* Loads an argument, times its scales. */
ir_value fuse_load(expression *e, const operation *op, int key);
/* Applies the post-ops and the destination's scales, and stores to DNNL_ARG_DST. */
void fuse_store(expression *e, const operation *op, ir_value value);
