#include "support/family.h"

#include <string.h>

static void draw(problem *p, generator *d)
{
    p->propagation = ONE_OF(&d->form, dnnl_forward_inference, dnnl_forward_training);
    const product_types types = draw_product_types(p, d, draw_product_src_type(d));
    const int rank = ONE_OF(&d->form, 2, 2, 2, 3, 4, 4, 5);
    dnnl_dims_t src_dims = {rng_percent(&d->size, 3) ? 0 : draw_length(d, 70)}, weights_dims;
    src_dims[1] = draw_length(d, rank == 2 ? 600 : 40);
    for (int axis = 2; axis < rank; axis++)
        src_dims[axis] = draw_length(d, 4);
    memcpy(weights_dims, src_dims, sizeof src_dims);
    weights_dims[0] = draw_length(d, 70);
    const int64_t dst_dims[] = {src_dims[0], weights_dims[0]};

    draw_layout_or_any(d, add_operand(p, DNNL_ARG_SRC, types.src, rank, src_dims));
    draw_layout_or_any(d, add_operand(p, DNNL_ARG_WEIGHTS, types.weights, rank, weights_dims));
    if (types.bias)
        draw_layout_or_any(d, add_operand(p, DNNL_ARG_BIAS, types.bias, 1, weights_dims));
    draw_layout_or_any(d, add_operand(p, DNNL_ARG_DST, types.dst, 2, dst_dims));
    draw_quantization(p, d, 1 << 0);
    draw_post_ops(p, d, UP_TO_PRELU);
}

static accuracy bound(const problem *p)
{
    const operand *weights = problem_operand(p, DNNL_ARG_WEIGHTS);
    return accuracy_of_products(p, operand_elements(weights) / weights->dims[0]);
}

const family inner_product_family = {"inner_product", draw, dnnl_inner_product, bound};

static void draw_backward(problem *p, generator *d)
{
    draw_as(&inner_product_family, p, d);
    draw_layer_gradient(p, d);
}

const family inner_product_backward_family = {"inner_product_backward", draw_backward,
                                              dnnl_inner_product, accuracy_of_layer_gradients};
