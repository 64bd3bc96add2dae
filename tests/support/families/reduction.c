#include "support/family.h"

#include <math.h>

static void draw(problem *p, generator *d)
{
    p->algorithm = dnnl_reduction_max + d->turn % 9;
    p->alpha = ONE_OF(&d->form, 2, 3, 4, 6) / 2.0f;
    p->epsilon = ONE_OF(&d->size, 0, 1, 40);
    const int rank = rng_between(&d->form, 1, 5);
    const int reduced = rng_between(&d->form, 1, (1 << rank) - 1);
    dnnl_dims_t dims;
    draw_dims(d, rank, p->algorithm == dnnl_reduction_mul ? 500 : 40000, dims);
    for (int axis = 0; axis < rank; axis++)
        if (reduced >> axis == 1 && dims[axis] < 2)
            dims[axis] = 2;
    operand *src = add_operand(p, DNNL_ARG_SRC, draw_float_type(d), rank, dims);
    if (p->algorithm == dnnl_reduction_mul)
        src->values = (value_range){0.95, 1.05};
    else if (p->algorithm < dnnl_reduction_norm_lp_max && rng_percent(&d->form, 20))
        src->type = dnnl_s8;
    draw_layout(d, src);
    masked_dims(src, ~reduced, dims);
    draw_layout_or_any(d, add_operand(p, DNNL_ARG_DST, draw_float_type(d), rank, dims));
    if (rng_percent(&d->form, 50))
        draw_post_ops(p, d, UP_TO_SUM);
}

static accuracy bound(const problem *p)
{
    const double terms = fmax(1, operand_elements(problem_operand(p, DNNL_ARG_SRC)) /
                                     fmax(1, operand_elements(problem_operand(p, DNNL_ARG_DST))));
    const double error = 0x1p-23 * (8 + sqrt(terms)), walk = 4 * sqrt(terms);
    switch (p->algorithm) {
    case dnnl_reduction_max:
    case dnnl_reduction_min:
        return accuracy_of_input(p, DNNL_ARG_SRC);
    case dnnl_reduction_mul:
        return (accuracy){20, 0, error};
    case dnnl_reduction_sum:
        return (accuracy){walk, walk * error};
    case dnnl_reduction_mean:
        return (accuracy){2, walk * error / terms};
    default:
        /* Coarse values repeat a few terms, whose rounding errors do not cancel. */
        return (accuracy){terms * exp2f(p->alpha) + p->epsilon, 0, error + 0x1p-26 * terms};
    }
}

const family reduction_family = {"reduction", draw, dnnl_reduction, bound};
