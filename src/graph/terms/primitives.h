/* Terms that a primitive computes, such as the gradients of windows. Nothing joins their steps. */
#pragma once

#include "graph/terms/anchors.h"
#include "ops/operation.h"

typedef struct primitive_call {
    const operation_type *type;
    operation_settings settings;
    int output_key, input_keys[2]; /* DNNL_ARG_... */
} primitive_call;

/* The result has the type of `first`. `second` may be null. */
term *term_primitive(const primitive_call *call, shape result, term *first, term *second);
/* Gives a primitive the window, and checks that it takes `images` to the positions of `results`. */
void set_sliding(primitive_call *p, const window_axis *window, const shape *images,
                 const term *results);

/* Of term_pool(), from the gradient of its result. Only POOL_MAX takes `argmax`. */
term *term_pool_gradient(pooling op, term *dy, term *argmax, const shape *images,
                         const window_axis *window);
/* Of term_convolution(), from the gradient of its result. */
term *term_image_gradient(term *dy, term *weights, const shape *images, int64_t groups,
                          const window_axis *window);
term *term_weight_gradient(term *dy, term *images, const shape *weights, int64_t groups,
                           const window_axis *window);
