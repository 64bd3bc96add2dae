#include "support/family.h"

static void draw(problem *p, generator *d)
{
    const bool is_backward = d->turn % 2;
    p->propagation = is_backward ? dnnl_backward_data : dnnl_forward_training;
    const int rank = rng_between(&d->form, 1, 5);
    p->axis = rng_between(&d->form, 0, rank - 1);
    dnnl_dims_t dims;
    draw_dims(d, rank, 400, dims);
    p->size = draw_length(d, 9);
    dims[p->axis] = p->size * draw_length(d, 9);
    operand *from = add_operand(p, is_backward ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC,
                                draw_float_type(d), rank, dims);
    draw_layout(d, from);
    draw_layout_or_any(
        d, add_operand(p, is_backward ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST, from->type, rank, dims));
}

static accuracy bound(const problem *p)
{
    (void)p;
    return (accuracy){2};
}

const family shuffle_family = {"shuffle", draw, dnnl_shuffle, bound};
