/* Attributes: the arguments that they add, and the nodes that they add to an expression. */
#pragma once

#include "ops/attributes/quantization.h"

/* Runs after resolve(). Adds the post-ops' arguments, and declines whatever is not served. */
status resolve_attributes(operation *op);

/* Whether a product of these two may round them. */
bool allows_tf32(const operation *op, const view *a, const view *b);

/* Applies dropout, the post-ops and the destination's quantisation, and stores to DNNL_ARG_DST. */
void fuse_store(expression *e, const operation *op, ir_value value);
