#include "support/elements.h"
#include "support/family.h"

static dnnl_data_type_t draw_type(generator *d)
{
    if (rng_percent(&d->form, 60))
        return draw_float_type(d);
    return ONE_OF(&d->form, dnnl_s32, dnnl_s8, dnnl_u8, dnnl_f8_e4m3, dnnl_f8_e5m2);
}

static void draw(problem *p, generator *d)
{
    const int rank = ONE_OF(&d->form, 1, 2, 2, 3, 4, 4, 4, 5, 6);
    dnnl_dims_t dims;
    draw_dims(d, rank, 20000, dims);
    operand *src = add_operand(p, DNNL_ARG_SRC, draw_type(d), rank, dims);
    operand *dst = add_operand(p, DNNL_ARG_DST, src->type, rank, dims);
    if (rng_percent(&d->form, 65))
        dst->type = draw_type(d);
    d->unusual_percent = 90;
    draw_layout(d, src);
    draw_layout(d, dst);

    /* Large enough to saturate 8 bits; for floats, also f16's subnormals and its overflow. */
    double limit = 300;
    if (!p->dyadic && !element_is_integer(src->type) && !element_is_integer(dst->type))
        limit = (const double[]){1e-4, 1, 300, 8e4}[rng_between(&d->size, 0, 3)];
    src->values.low = -limit;
    src->values.high = limit;

    const int mask = rng_percent(&d->form, 50) ? 1 << rng_between(&d->form, 0, rank - 1) : 0;
    switch (rng_between(&d->form, 0, 9)) {
    case 0:
        src->on_host = true;
        break;
    case 1:
        dst->on_host = true;
        break;
    case 2:
        add_scales(p, DNNL_ARG_SRC, mask, 1);
        break;
    case 3:
        add_scales(p, DNNL_ARG_SRC, ONE_OF(&d->form, 0, mask), 1);
        add_scales(p, DNNL_ARG_DST, mask, 1);
        break;
    case 4:
        p->post_ops[p->post_op_count++] = (post_op){dnnl_sum, .alpha = ONE_OF(&d->form, 1, 2)};
        break;
    default:
        break;
    }
}

static accuracy bound(const problem *p)
{
    return accuracy_of_input(p, DNNL_ARG_SRC);
}

const family reorder_family = {"reorder", draw, dnnl_reorder, bound};
