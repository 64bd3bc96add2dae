#include "support/draw.h"
#include "support/elements.h"

dnnl_data_type_t draw_float_type(generator *d)
{
    return ONE_OF(&d->form, dnnl_f32, dnnl_f32, dnnl_f16, dnnl_bf16);
}

operand *add_operand(problem *p, int key, dnnl_data_type_t type, int rank, const int64_t *dims)
{
    operand *o = problem_add(p, key, type, rank, dims);
    o->values = (value_range){-2, 2, p->dyadic ? 0.5 : 0};
    return o;
}

void draw_dst_like(problem *p, generator *d, operand *src)
{
    operand *dst = add_operand(p, DNNL_ARG_DST, src->type, src->rank, src->dims);
    dst->layout = src->layout;
    if (rng_percent(&d->form, 20))
        src->in_place = true;
    else if (rng_percent(&d->form, 40)) {
        dst->type = draw_float_type(d);
        draw_layout_or_any(d, dst);
    }
}

void draw_gradients_like(problem *p, generator *d, const operand *like)
{
    operand *from = add_operand(p, DNNL_ARG_DIFF_DST, like->type, like->rank, like->dims);
    operand *to = add_operand(p, DNNL_ARG_DIFF_SRC, like->type, like->rank, like->dims);
    from->layout = to->layout = like->layout;
    if (rng_percent(&d->form, 20))
        from->in_place = true;
    else if (rng_percent(&d->form, 40)) {
        to->type = draw_float_type(d);
        draw_layout_or_any(d, from);
        draw_layout_or_any(d, to);
    }
}

void draw_binary_operands(problem *p, generator *d, dnnl_alg_kind_t algorithm, int post_op_arg,
                          const operand *like)
{
    dnnl_dims_t dims;
    masked_dims(like, draw_broadcast_mask(d, like->rank), dims);
    operand *other =
        add_operand(p, post_op_arg | DNNL_ARG_SRC_1, draw_float_type(d), like->rank, dims);
    draw_layout_or_any(d, other);
    if (algorithm == dnnl_binary_div)
        other->values.low = 0.5;
    if (algorithm == dnnl_binary_select) {
        operand *condition =
            add_operand(p, post_op_arg | DNNL_ARG_SRC_2, dnnl_s8, like->rank, like->dims);
        condition->values = (value_range){-1, 1};
        if (!post_op_arg)
            condition->layout = like->layout;
    }
}

void add_scales(problem *p, int key, int mask, double typical)
{
    const operand *scaled = problem_operand(p, key);
    int64_t count = 1;
    for (int axis = 0; axis < scaled->rank; axis++)
        count *= mask >> axis & 1 ? scaled->dims[axis] : 1;
    operand *scales = problem_add(p, DNNL_ARG_ATTR_SCALES | key, dnnl_f32, 1, &count);
    scales->mask = mask;
    scales->values = (value_range){typical / 2, typical * 2, p->dyadic ? typical / 2 : 0};
    /* The destination is divided by its scales, which is exact for powers of two only. */
    if (p->dyadic && key == DNNL_ARG_DST)
        scales->values = (value_range){typical * 2, typical * 4, typical * 2};
}

dnnl_data_type_t draw_product_src_type(generator *d)
{
    if (rng_percent(&d->form, 75))
        return draw_float_type(d);
    return ONE_OF(&d->form, dnnl_s8, dnnl_s8, dnnl_u8, dnnl_u8, dnnl_f8_e4m3, dnnl_f8_e5m2);
}

dnnl_data_type_t draw_matrix_unit_type(generator *d)
{
    if (rng_percent(&d->form, 65))
        return ONE_OF(&d->form, dnnl_f16, dnnl_bf16);
    return ONE_OF(&d->form, dnnl_f32, dnnl_f32, dnnl_f32, dnnl_s8, dnnl_u8, dnnl_f8_e4m3,
                  dnnl_f8_e5m2);
}

product_types draw_product_types(problem *p, generator *d, dnnl_data_type_t src)
{
    product_types types = {src, src, ONE_OF(&d->form, src, dnnl_f32),
                           ONE_OF(&d->form, src, src, dnnl_f32)};
    if (element_is_integer(src)) {
        types.weights = dnnl_s8;
        types.bias = dnnl_f32;
        types.dst = ONE_OF(&d->form, dnnl_s8, dnnl_u8, dnnl_s32, dnnl_f32, dnnl_bf16);
    } else if (element_size(src) == 1) {
        /* Matrix units add f8 products with about 14 bits, which only such values survive. */
        p->dyadic = true;
        types.weights = ONE_OF(&d->form, src, src, dnnl_f8_e4m3, dnnl_f8_e5m2);
        types.bias = dnnl_f32;
        types.dst = ONE_OF(&d->form, src, dnnl_f32, dnnl_f16, dnnl_bf16);
    } else if (src == dnnl_f32 && rng_percent(&d->form, 40))
        p->fpmath = dnnl_fpmath_mode_tf32;
    if (rng_percent(&d->form, 40))
        types.bias = dnnl_data_type_undef;
    return types;
}

void draw_quantization(problem *p, generator *d, int channel_mask)
{
    operand *src = problem_operand(p, DNNL_ARG_SRC);
    operand *weights = problem_operand(p, DNNL_ARG_WEIGHTS);
    if (element_size(src->type) > 1)
        return;
    const bool whole_range = element_is_integer(src->type) && !p->dyadic;
    if (whole_range) {
        src->values = src->type == dnnl_u8 ? (value_range){0, 255} : (value_range){-128, 127};
        weights->values = (value_range){-128, 127};
    }
    if (rng_percent(&d->form, 20))
        return;
    const double typical = whole_range ? 1.0 / 64 : 1;
    if (rng_percent(&d->form, 80))
        add_scales(p, DNNL_ARG_SRC, 0, typical);
    if (rng_percent(&d->form, 80))
        add_scales(p, DNNL_ARG_WEIGHTS, ONE_OF(&d->form, 0, channel_mask), typical);
    if (rng_percent(&d->form, 50))
        add_scales(p, DNNL_ARG_DST, 0, 1);
}

void draw_layer_gradient(problem *p, generator *d)
{
    const bool of_weights = (d->turn + d->turn / 4) % 2;
    const problem forward = *p;
    const struct {
        int from, to;
    } roles[] = {
        {DNNL_ARG_SRC, of_weights ? DNNL_ARG_SRC : DNNL_ARG_DIFF_SRC},
        {DNNL_ARG_WEIGHTS, of_weights ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS},
        {DNNL_ARG_DST, DNNL_ARG_DIFF_DST},
        {of_weights ? DNNL_ARG_BIAS : DNNL_ARG_UNDEF, DNNL_ARG_DIFF_BIAS},
    };
    dnnl_data_type_t type = problem_operand(p, DNNL_ARG_SRC)->type;
    if (element_size(type) == 1)
        type = dnnl_bf16;
    p->propagation = of_weights ? dnnl_backward_weights : dnnl_backward_data;
    p->operand_count = p->post_op_count = 0;
    for (int i = 0; i < LENGTH(roles); i++) {
        const operand *model = problem_operand(&forward, roles[i].from);
        if (!model)
            continue;
        operand *o = add_operand(p, roles[i].to, type, model->rank, model->dims);
        o->layout = model->layout;
        if (o->is_output && rng_percent(&d->form, 30))
            o->type = dnnl_f32;
    }
}
