/* The attributes that convolutions and pooling share. */
#pragma once

#include "graph/onnx/call.h"

#define WINDOW_ATTRIBUTES \
    "auto_pad=NOTSET|SAME_UPPER|SAME_LOWER|VALID| dilations kernel_shape pads strides"

typedef enum { PADS_GIVEN, SAME_UPPER, SAME_LOWER, NO_PADS } automatic_padding;
automatic_padding padding_of(const call *c);

/* Entry `index` of a list that has `count` of them, if it is given. */
int64_t listed(const call *c, const char *name, int index, int count, int64_t otherwise);
/* As the attributes have it, with no automatic padding. Without weights, they give the kernel. */
void read_window(const call *c, const term *images, const term *weights, window_axis *out);
void pad_automatically(const call *c, const term *images, window_axis *window);
/* Checks the weights and the groups, and does both of those. Returns the number of groups. */
int64_t read_convolution(const call *c, const term *images, const term *weights, window_axis *out);
status check_spatial_rank(const node *n);
