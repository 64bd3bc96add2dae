#include "support/family.h"

static void draw(problem *p, generator *d)
{
    p->algorithm = dnnl_binary_add + d->turn % (dnnl_binary_select - dnnl_binary_add + 1);
    const int rank = rng_between(&d->form, 1, 5);
    dnnl_dims_t dims;
    draw_dims(d, rank, 20000, dims);
    operand *src = add_operand(p, DNNL_ARG_SRC, draw_float_type(d), rank, dims);
    draw_layout(d, src);
    draw_binary_operands(p, d, p->algorithm, 0, src);
    draw_dst_like(p, d, src);

    /* The first source may be broadcast too, along axes where the second is not. */
    if (p->algorithm != dnnl_binary_select && !src->in_place && rng_percent(&d->form, 25)) {
        const operand *other = problem_operand(p, DNNL_ARG_SRC_1);
        for (int axis = 0; axis < rank; axis++)
            if (rng_percent(&d->form, 50) && other->dims[axis] > 1)
                src->dims[axis] = 1;
        draw_layout(d, src);
    }
    for (int key = DNNL_ARG_SRC_0; key <= DNNL_ARG_SRC_1; key++)
        if (p->dyadic && rng_percent(&d->form, 20))
            add_scales(p, key, 0, 0.5);
    draw_post_ops(p, d, UP_TO_SUM);
}

static accuracy bound(const problem *p)
{
    return accuracy_after_binary(p, accuracy_of_input(p, DNNL_ARG_SRC), p->algorithm,
                                 problem_operand(p, DNNL_ARG_SRC_1));
}

const family binary_family = {"binary", draw, dnnl_binary, bound};
