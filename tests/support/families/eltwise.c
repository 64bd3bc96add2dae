#include "support/family.h"

#include <math.h>

static void draw(problem *p, dice *d)
{
    const chain_link function = draw_eltwise_function(d, d->turn);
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
    if (isfinite(eltwise_slope(&function)) && rng_percent(&d->form, 50))
        draw_chain(p, d, UP_TO_BINARY);
}

static dnnl_status_t create(const request *r, dnnl_primitive_desc_t *pd)
{
    const problem *p = r->problem;
    return r->lib->eltwise_forward_primitive_desc_create(
        pd, r->engine, p->propagation, p->algorithm, request_desc(r, DNNL_ARG_SRC),
        request_desc(r, DNNL_ARG_DST), p->alpha, p->beta, r->attr);
}

static accuracy bound(const problem *p)
{
    const chain_link function = {dnnl_eltwise, p->algorithm, p->alpha, p->beta};
    return accuracy_after_eltwise(p, accuracy_of_input(p, DNNL_ARG_SRC), &function);
}

const family eltwise_family = {"eltwise", draw, create, bound};
