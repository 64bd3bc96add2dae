#include "support/family.h"

#include <math.h>

static void draw(problem *p, generator *d)
{
    static const dnnl_alg_kind_t algorithms[] = {dnnl_pooling_max, dnnl_pooling_avg_include_padding,
                                                 dnnl_pooling_avg_exclude_padding};
    p->algorithm = algorithms[d->turn % LENGTH(algorithms)];
    p->propagation = ONE_OF(&d->form, dnnl_forward_inference, dnnl_forward_training);
    const int64_t batch = rng_percent(&d->size, 3) ? 0 : draw_length(d, 3);
    const int64_t channels = draw_length(d, 40);
    dnnl_dims_t src_dims = {batch, channels}, dst_dims = {batch, channels};

    sliding_window *w = &p->window;
    draw_window(d, w, src_dims + 2, dst_dims + 2);
    const bool global = rng_percent(&d->form, 12);
    for (int axis = 0; axis < w->rank; axis++) {
        int64_t *length = &src_dims[2 + axis];
        if (global) {
            w->kernel[axis] = *length;
            w->dilations[axis] = w->pad_before[axis] = w->pad_after[axis] = 0;
        }
        /* Otherwise a window may step over the whole source, and have no maximum or mean. */
        if (*length <= w->dilations[axis])
            *length = w->dilations[axis] + 1;
        dst_dims[2 + axis] = window_positions(w, axis, *length);
    }

    const dnnl_data_type_t type = draw_float_type(d);
    operand *src = add_operand(p, DNNL_ARG_SRC, type, 2 + w->rank, src_dims);
    /* Mostly negative, so that padding taken for zero would win the maximum. */
    src->values = (value_range){-8, 2, p->dyadic ? 0.125 : 0};
    draw_layout(d, src);
    draw_layout_or_any(d, add_operand(p, DNNL_ARG_DST, type, 2 + w->rank, dst_dims));
    if (rng_percent(&d->form, 50))
        draw_post_ops(p, d, UP_TO_ELTWISE);
}

static double count_taps(const problem *p)
{
    double taps = 1;
    for (int axis = 0; axis < p->window.rank; axis++)
        taps *= p->window.kernel[axis];
    return taps;
}

static accuracy bound(const problem *p)
{
    accuracy a = accuracy_of_input(p, DNNL_ARG_SRC);
    if (p->algorithm != dnnl_pooling_max)
        a.absolute = a.magnitude * 0x1p-23 * (4 + sqrt(count_taps(p)));
    return a;
}

const family pooling_family = {"pooling", draw, dnnl_pooling, bound};

/* The source stays, for the forward pass that fills the workspace. */
static void draw_backward(problem *p, generator *d)
{
    draw_as(&pooling_family, p, d);
    const operand *src = &p->operands[0], dst = p->operands[1];
    p->propagation = dnnl_backward_data;
    p->post_op_count = 0;
    p->operand_count = 1;
    p->operands[0].layout_is_fixed = true;
    add_operand(p, DNNL_ARG_DIFF_DST, dst.type, dst.rank, dst.dims)->layout = dst.layout;
    draw_layout_or_any(d, add_operand(p, DNNL_ARG_DIFF_SRC, src->type, src->rank, src->dims));
    p->operands[0].layout = (layout){0};
}

static problem forward_of(const problem *p)
{
    problem forward = *p;
    forward.family = &pooling_family;
    forward.propagation = dnnl_forward_training;
    forward.operand_count = 0;
    const operand *src = problem_operand(p, DNNL_ARG_DIFF_SRC);
    const operand *gradient = problem_operand(p, DNNL_ARG_DIFF_DST);
    if (src && gradient) {
        problem_add(&forward, DNNL_ARG_SRC, src->type, src->rank, src->dims);
        problem_add(&forward, DNNL_ARG_DST, src->type, gradient->rank, gradient->dims)->layout =
            gradient->layout;
    }
    return forward;
}

static accuracy bound_backward(const problem *p)
{
    const double sum = accuracy_of_input(p, DNNL_ARG_DIFF_DST).magnitude * count_taps(p);
    return (accuracy){sum, p->algorithm == dnnl_pooling_max && p->dyadic ? 0 : sum * 0x1p-22};
}

const family pooling_backward_family = {"pooling_backward", draw_backward, dnnl_pooling,
                                        bound_backward, .forward = forward_of};
