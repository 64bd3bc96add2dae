#include "support/family.h"

static void draw(problem *p, generator *d)
{
    const int rank = rng_between(&d->form, 1, 5);
    dnnl_dims_t dims;
    draw_dims(d, rank, 20000, dims);
    operand *src = add_operand(p, DNNL_ARG_SRC, draw_float_type(d), rank, dims);
    draw_layout(d, src);
    masked_dims(src, draw_broadcast_mask(d, rank), dims);
    /* oneDNN divides by the number of weights. */
    for (int axis = 0; axis < rank; axis++)
        dims[axis] += dims[axis] == 0;
    operand *weights = add_operand(p, DNNL_ARG_WEIGHTS, draw_float_type(d), rank, dims);
    draw_layout_or_any(d, weights);
    if (d->turn % 2) {
        p->propagation = dnnl_backward;
        draw_gradients_like(p, d, src);
        draw_layout_or_any(d, add_operand(p, DNNL_ARG_DIFF_WEIGHTS, weights->type, rank, dims));
    } else {
        p->propagation = ONE_OF(&d->form, dnnl_forward_inference, dnnl_forward_training);
        draw_dst_like(p, d, src);
    }
}

static accuracy bound(const problem *p)
{
    const operand *src = problem_operand(p, DNNL_ARG_SRC);
    const operand *weights = problem_operand(p, DNNL_ARG_WEIGHTS);
    if (p->propagation != dnnl_backward || operand_elements(src) == 0)
        return accuracy_after_binary(p, accuracy_of_input(p, DNNL_ARG_SRC), dnnl_binary_mul,
                                     weights);
    return accuracy_of_products_of(p, DNNL_ARG_SRC, DNNL_ARG_DIFF_DST,
                                   operand_elements(src) / operand_elements(weights));
}

const family prelu_family = {"prelu", draw, dnnl_prelu, bound};
