/* The zero points of a layer's source and weights. Padding stands for a real zero. */
#pragma once

#include "ops/lowering.h"

/* Takes them out of the factors, by temporaries. One zero point for a source of bytes stays, so
 * that the product is still one of bytes, and the layer gets ARG_WEIGHT_SUMS to correct it with, or
 * ARG_STEP_ZERO_POINT if the device's steps subtract it. */
status subtract_zero_points(operation *op, stage_list *l);
/* The sum of products, with that correction. */
ir_value corrected_sum(expression *e, const operation *op);
