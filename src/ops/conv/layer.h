/* What convolution and inner product share: weights and a bias for each output channel. */
#pragma once

#include "ops/lowering.h"

/* The argument on each side of a layer: in a backward direction, some are gradients. */
typedef struct {
    int src, weights, bias, dst;
} layer_keys;
layer_keys layer_keys_of(const operation *op);

/* Checks the direction and the bias, and takes the scales. The weights' first `channel_axes` axes
 * give the channel. */
status resolve_layer(operation *op, int channel_axes);
/* The whole epilogue, from the sum of products to the destination or the source's gradient. */
void layer_epilogue(expression *e, const operation *op);
/* Does nothing if it was not asked for. */
status lower_bias_gradient(const operation *op, stage_list *l);
