/* Sum and concat. */
#include "support/family.h"

static dnnl_data_type_t draw_type(generator *d)
{
    return rng_percent(&d->form, 75) ? draw_float_type(d) : ONE_OF(&d->form, dnnl_s8, dnnl_s32);
}

static void draw_sum(problem *p, generator *d)
{
    const int rank = rng_between(&d->form, 1, 5), count = ONE_OF(&d->form, 1, 2, 2, 3, 4, 14);
    p->alpha = ONE_OF(&d->form, 2, 2, -1) / 2.0f;
    p->beta = ONE_OF(&d->form, 0, 1) / 4.0f;
    dnnl_dims_t dims;
    draw_dims(d, rank, 5000, dims);
    for (int i = 0; i < count; i++)
        draw_layout(d, add_operand(p, DNNL_ARG_MULTIPLE_SRC + i, draw_type(d), rank, dims));
    draw_dst_like(p, d, &p->operands[0]);
}

static accuracy bound_sum(const problem *p)
{
    const double largest = 2 * p->operand_count * (1 + p->beta * p->operand_count);
    return (accuracy){largest, p->dyadic ? 0 : largest * 0x1p-22};
}

const family sum_family = {"sum", draw_sum, dnnl_sum, bound_sum};

static void draw_concat(problem *p, generator *d)
{
    const int rank = rng_between(&d->form, 1, 5), count = rng_between(&d->form, 1, 4);
    const dnnl_data_type_t type = draw_type(d);
    const bool is_scaled = rng_percent(&d->form, 25);
    p->axis = rng_between(&d->form, 0, rank - 1);
    dnnl_dims_t dims;
    draw_dims(d, rank, 2000, dims);
    int64_t length = 0;
    for (int i = 0; i < count; i++) {
        length += dims[p->axis] = rng_percent(&d->size, 8) ? 0 : draw_length(d, 20);
        draw_layout(d, add_operand(p, DNNL_ARG_MULTIPLE_SRC + i, type, rank, dims));
        if (is_scaled)
            add_scales(p, DNNL_ARG_MULTIPLE_SRC + i, 0, 1);
    }
    dims[p->axis] = length;
    draw_layout_or_any(d, add_operand(p, DNNL_ARG_DST,
                                      rng_percent(&d->form, 70) ? type : draw_type(d), rank, dims));
}

static accuracy bound_concat(const problem *p)
{
    const bool is_scaled = problem_operand(p, DNNL_ARG_ATTR_SCALES | DNNL_ARG_MULTIPLE_SRC);
    return (accuracy){4, 0, is_scaled ? 0x1p-23 : 0};
}

const family concat_family = {"concat", draw_concat, dnnl_concat, bound_concat};
