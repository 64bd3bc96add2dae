/* Gradients that ONNX lacks, and that have kernels of their own. */
#include "core/integers.h"
#include "graph/onnx/operators/window.h"
#include "graph/terms/primitives.h"

/* From the gradient of a Conv's result, and its two operands, to the gradients of those. The
 * padding after each axis is whatever gives the result's shape. */
static void convolution_gradients(call *c)
{
    term *dy = c->in[0], *images = c->in[1], *weights = c->in[2];
    window_axis window[MAX_SPATIAL_RANK];
    const int64_t groups = read_convolution(c, images, weights, window);
    require_rank(dy, "the gradient", images->shape.rank, images->shape.rank);
    for (int i = 0; i < images->shape.rank - 2; i++) {
        window_axis *w = &window[i];
        const int64_t extra = window_positions(c->graph, w, dim(images, 2 + i)) - dim(dy, 2 + i);
        w->after -= extra > 0 ? capped_product(extra, w->stride) : 0;
    }
    c->out[0] = term_image_gradient(dy, weights, &images->shape, groups, window);
    c->out[1] = term_weight_gradient(dy, images, &weights->shape, groups, window);
}

const onnx_operator gradient_operators[] = {
    {"ConvGradients", 1, "FFF", 2, "dilations group pads strides", convolution_gradients, 0,
     check_spatial_rank},
    {0},
};
