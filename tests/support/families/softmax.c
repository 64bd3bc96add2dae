#include "support/family.h"

#include <math.h>

static void draw(problem *p, generator *d)
{
    p->propagation = ONE_OF(&d->form, dnnl_forward_inference, dnnl_forward_training);
    p->algorithm = d->turn % 2 ? dnnl_softmax_log : dnnl_softmax_accurate;
    const int rank = rng_between(&d->form, 1, 5);
    p->axis = rng_percent(&d->form, 30) ? rank - 1 : rng_between(&d->form, 0, rank - 1);
    dnnl_dims_t dims;
    if (rng_percent(&d->size, 20)) {
        draw_dims(d, rank, 6, dims);
        dims[p->axis] = draw_length(d, 20000);
    } else
        draw_dims(d, rank, 20000, dims);

    operand *src = add_operand(p, DNNL_ARG_SRC, draw_float_type(d), rank, dims);
    /* Far from zero, exp() is out of range unless the maximum is subtracted first. */
    const double centre = ONE_OF(&d->size, 0, 0, 0, 100, -120), spread = ONE_OF(&d->size, 1, 4, 8);
    src->values.low = centre - spread;
    src->values.high = centre + spread;
    draw_layout(d, src);
    draw_dst_like(p, d, src);
    if (rng_percent(&d->form, 40))
        draw_post_ops(p, d, UP_TO_ELTWISE);
    else if (rng_percent(&d->form, 30)) {
        add_scales(p, DNNL_ARG_SRC, 0, 0.5);
        add_scales(p, DNNL_ARG_DST, 0, 1);
    }
}

static accuracy bound(const problem *p)
{
    const operand *src = problem_operand(p, DNNL_ARG_SRC);
    const double length = fmax(1, src->dims[p->axis]);
    /* The sum's error, and that of exponents as large as the inputs. Dyadic inputs repeat a few
     * terms, whose rounding errors do not cancel. */
    const double error = 0x1p-23 * (16 + 2 * accuracy_of_input(p, DNNL_ARG_SRC).magnitude +
                                    (p->dyadic ? length / 4 : 2 * sqrt(length)));
    if (p->algorithm == dnnl_softmax_log)
        return (accuracy){src->values.high - src->values.low + log(length), error, 0x1p-22};
    return (accuracy){1, 0, error};
}

const family softmax_family = {"softmax", draw, dnnl_softmax, bound};

static void draw_backward(problem *p, generator *d)
{
    draw_as(&softmax_family, p, d);
    p->propagation = dnnl_backward_data;
    p->post_op_count = 0;
    p->operand_count = 1;
    operand *dst = &p->operands[0];
    dst->key = DNNL_ARG_DST;
    dst->in_place = false;
    dst->values = p->algorithm == dnnl_softmax_log ? (value_range){-8, 0} : (value_range){0, 1};
    draw_gradients_like(p, d, dst);
}

static accuracy bound_backward(const problem *p)
{
    const double length = problem_result(p)->dims[p->axis];
    const double sum = accuracy_of_input(p, DNNL_ARG_DIFF_DST).magnitude * (1 + 3 * sqrt(length));
    return (accuracy){sum, sum * 0x1p-24 * (8 + sqrt(length))};
}

const family softmax_backward_family = {"softmax_backward", draw_backward, dnnl_softmax,
                                        bound_backward};
