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

static dnnl_status_t create(const request *r, dnnl_primitive_desc_t *pd)
{
    const problem *p = r->problem;
    if (problem_is_backward(p))
        return r->lib->shuffle_backward_primitive_desc_create(
            pd, r->engine, request_desc(r, DNNL_ARG_DIFF_SRC), request_desc(r, DNNL_ARG_DIFF_DST),
            p->axis, p->size, r->hint, r->attr);
    return r->lib->shuffle_forward_primitive_desc_create(
        pd, r->engine, p->propagation, request_desc(r, DNNL_ARG_SRC), request_desc(r, DNNL_ARG_DST),
        p->axis, p->size, r->attr);
}

static accuracy bound(const problem *p)
{
    (void)p;
    return (accuracy){2};
}

const family shuffle_family = {"shuffle", draw, create, bound};
