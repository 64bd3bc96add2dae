#include "support/family.h"

#include <math.h>

static void draw(problem *p, generator *d)
{
    const post_op function = draw_eltwise_function(d, d->turn);
    p->propagation = ONE_OF(&d->form, dnnl_forward_inference, dnnl_forward_training);
    p->algorithm = function.algorithm;
    p->alpha = function.alpha;
    p->beta = function.beta;

    const int rank = rng_between(&d->form, 1, 5);
    dnnl_dims_t dims;
    draw_dims(d, rank, 20000, dims);
    const dnnl_data_type_t type =
        p->algorithm == dnnl_eltwise_round ? dnnl_f32 : draw_float_type(d);
    operand *src = add_operand(p, DNNL_ARG_SRC, type, rank, dims);
    src->values.high = ONE_OF(&d->size, 1, 4, 4, 10, 30);
    src->values.low = -src->values.high;
    draw_layout(d, src);
    draw_dst_like(p, d, src);
    if (isfinite(eltwise_max_slope(&function)) && rng_percent(&d->form, 50))
        draw_post_ops(p, d, UP_TO_BINARY);
}

static accuracy bound(const problem *p)
{
    const post_op function = {dnnl_eltwise, p->algorithm, p->alpha, p->beta};
    return accuracy_after_eltwise(p, accuracy_of_input(p, DNNL_ARG_SRC), &function);
}

const family eltwise_family = {"eltwise", draw, dnnl_eltwise, bound};

static void draw_backward(problem *p, generator *d)
{
    draw_as(&eltwise_family, p, d);
    if (p->algorithm == dnnl_eltwise_round)
        p->algorithm = dnnl_eltwise_relu;
    p->propagation = dnnl_backward_data;
    p->post_op_count = 0;
    p->operand_count = 1;
    operand *data = &p->operands[0];
    data->in_place = false;
    if (p->algorithm >= dnnl_eltwise_relu_use_dst_for_bwd) {
        data->key = DNNL_ARG_DST;
        data->values.high = 1;
        data->values.low = -1;
    }
    /* Whether a value is on a corner of these would depend on how alpha * x + beta rounds. */
    if (p->algorithm == dnnl_eltwise_hardsigmoid || p->algorithm == dnnl_eltwise_hardswish)
        p->alpha = exp2f(floorf(log2f(p->alpha)));
    draw_gradients_like(p, d, data);
}

/* The absolute part is for slopes that cancel, as 1 - tanh(x)^2 does in oneDNN. */
static accuracy bound_backward(const problem *p)
{
    return (accuracy){INFINITY, accuracy_of_input(p, DNNL_ARG_DIFF_DST).magnitude * 0x1p-17,
                      0x1p-18};
}

const family eltwise_backward_family = {"eltwise_backward", draw_backward, dnnl_eltwise,
                                        bound_backward};
