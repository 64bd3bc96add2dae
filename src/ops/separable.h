#pragma once

#include "ops/operation.h"

/* Its request is that of a forward convolution, with the destination's descriptor as details. */
extern const operation_type separable_convolution;

/* The position of the first depthwise post-op, or -1. `attr` may be null. */
int find_depthwise_link(const attributes *attr);
/* The tensor between the two convolutions. Its channels come last. */
tensor separable_middle(const operation *op);
