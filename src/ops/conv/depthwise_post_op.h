#pragma once

#include "ops/operation.h"

/* Its request is that of a forward convolution, with the destination's descriptor as details. */
extern const operation_type convolution_with_depthwise;

/* The position of the first depthwise post-op, or -1. `attr` may be null. */
int find_depthwise_post_op(const attributes *attr);
/* The tensor between the two convolutions. Its channels come last. */
tensor depthwise_source(const operation *op);

/* One of the two convolutions. `middle` is depthwise_source(). */
status create_half(const operation *op, bool is_second, const tensor *middle, operation *out);
/* The argument of the whole that an argument of one half is. That between them has no valid key. */
int outer_key(const operation *op, bool is_second, int key);
