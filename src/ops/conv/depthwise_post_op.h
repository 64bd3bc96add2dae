#pragma once

#include "ops/operation.h"

/* Its request is that of a forward convolution, with the destination's descriptor as details. */
extern const operation_type convolution_with_depthwise;

/* The position of the first depthwise post-op, or -1. `attr` may be null. */
int find_depthwise_post_op(const attributes *attr);
/* The tensor between the two convolutions. Its channels come last. */
tensor depthwise_source(const operation *op);
