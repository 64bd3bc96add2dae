/* What convolution and inner product share: weights and a bias for each output channel. */
#pragma once

#include "ops/expression.h"

/* Checks the bias and takes the scales. The weights' first `channel_axes` axes give the channel. */
status resolve_layer(operation *op, int channel_axes);
/* The whole epilogue, from the sum of products to the destination. */
void layer_epilogue(expression *e, const operation *op);
