#include "support/family.h"

static void draw(problem *p, generator *d)
{
    const bool is_backward = d->turn % 2;
    p->propagation = is_backward ? dnnl_backward_data : dnnl_forward_inference;
    p->algorithm = d->turn / 2 % 2 ? dnnl_lrn_within_channel : dnnl_lrn_across_channels;
    p->size = rng_between(&d->form, 1, 6);
    p->alpha = ONE_OF(&d->size, 1, 4) / 2.0f;
    p->beta = ONE_OF(&d->form, 2, 3, 3, 4, 5) / 4.0f;
    p->epsilon = ONE_OF(&d->size, 1, 2);
    const int rank = rng_between(&d->form, 2, 5);
    dnnl_dims_t dims;
    draw_dims(d, rank, 3000, dims);
    operand *src = add_operand(p, DNNL_ARG_SRC, draw_float_type(d), rank, dims);
    draw_layout(d, src);
    if (is_backward)
        draw_gradients_like(p, d, src);
    else
        draw_dst_like(p, d, src);
}

static accuracy bound(const problem *p)
{
    (void)p;
    return (accuracy){8, 0x1p-18};
}

const family lrn_family = {"lrn", draw, dnnl_lrn, bound};
