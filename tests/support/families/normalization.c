/* Batch, layer and group normalisation. */
#include "support/family.h"

#include <math.h>

typedef enum { BATCH, LAYER, GROUP } row_kind;

static row_kind kind_of(const problem *p)
{
    if (p->family == &batch_norm_family || p->family == &batch_norm_backward_family)
        return BATCH;
    return p->family == &layer_norm_family || p->family == &layer_norm_backward_family ? LAYER
                                                                                       : GROUP;
}

static operand *draw_source(problem *p, generator *d)
{
    const row_kind kind = kind_of(p);
    const int rank = rng_between(&d->form, kind == GROUP ? 3 : 2, 5);
    dnnl_dims_t dims;
    if (rng_percent(&d->size, 12)) {
        draw_dims(d, rank, 4, dims);
        dims[kind == BATCH ? 0 : rank - 1] = draw_length(d, 40000);
    } else
        draw_dims(d, rank, 8000, dims);
    if (kind == GROUP) {
        dims[1] += dims[1] == 0;
        p->size = draw_length(d, dims[1]);
        dims[1] -= dims[1] % p->size;
    }
    operand *src = add_operand(p, DNNL_ARG_SRC, draw_float_type(d), rank, dims);
    /* Far from zero, the mean of the squares would cancel against the square of the mean. */
    const double centre = ONE_OF(&d->size, 0, 1, 60);
    src->values.low += centre;
    src->values.high += centre;
    draw_layout(d, src);

    p->epsilon = 1.0f / ONE_OF(&d->size, 1, 16);
    p->flags = rng_next(&d->form) & (dnnl_use_scale | dnnl_use_shift);
    if (d->turn % 3 == 2)
        p->flags |= dnnl_use_global_stats;
    if (kind == LAYER && rng_percent(&d->form, 35))
        p->flags |= dnnl_rms_norm;
    if (kind == BATCH)
        p->flags |= ONE_OF(&d->form, 0, 0, dnnl_fuse_norm_relu, dnnl_fuse_norm_add_relu);
    return src;
}

static void add_statistics(problem *p, generator *d, bool are_outputs)
{
    const operand *src = problem_operand(p, DNNL_ARG_SRC);
    const row_kind kind = kind_of(p);
    const int64_t groups[] = {src->dims[0], p->size};
    operand *variance =
        kind == BATCH   ? add_operand(p, DNNL_ARG_VARIANCE, dnnl_f32, 1, src->dims + 1)
        : kind == GROUP ? add_operand(p, DNNL_ARG_VARIANCE, dnnl_f32, 2, groups)
                        : add_operand(p, DNNL_ARG_VARIANCE, dnnl_f32, src->rank - 1, src->dims);
    variance->values = (value_range){0.5, 2};
    variance->is_output = are_outputs;
    variance->layout_is_fixed = kind != LAYER;
    if (kind == LAYER)
        draw_layout_or_any(d, variance);
    if (p->flags & dnnl_rms_norm)
        return;
    operand *mean = &p->operands[p->operand_count++];
    *mean = *variance;
    mean->key = DNNL_ARG_MEAN;
    mean->values = (value_range){src->values.low + 1, src->values.high - 1};
}

static void add_parameter(problem *p, unsigned flag, int key, dnnl_data_type_t type)
{
    const operand *src = problem_operand(p, DNNL_ARG_SRC);
    if (p->flags & flag)
        add_operand(p, key, type, 1, &src->dims[kind_of(p) == LAYER ? src->rank - 1 : 1])
            ->layout_is_fixed = true;
}

static dnnl_data_type_t draw_parameter_type(const problem *p, generator *d)
{
    return kind_of(p) == LAYER ? draw_float_type(d) : dnnl_f32;
}

/* The second input or output of the fused addition shares a descriptor, which cannot be `any`. */
static void add_twin(problem *p, int key, int model_key, bool is_output)
{
    operand *model = problem_operand(p, model_key);
    if (model->layout.tag == dnnl_format_tag_any)
        model->layout = (layout){0};
    operand *twin = add_operand(p, key, model->type, model->rank, model->dims);
    twin->layout = model->layout;
    twin->is_output = is_output;
}

static void draw_forward(problem *p, generator *d)
{
    p->propagation = d->turn % 2 ? dnnl_forward_training : dnnl_forward_inference;
    draw_dst_like(p, d, draw_source(p, d));
    const bool is_given = p->flags & dnnl_use_global_stats;
    if (is_given || p->propagation == dnnl_forward_training)
        add_statistics(p, d, !is_given);
    const dnnl_data_type_t type = draw_parameter_type(p, d);
    add_parameter(p, dnnl_use_scale, DNNL_ARG_SCALE, type);
    add_parameter(p, dnnl_use_shift, DNNL_ARG_SHIFT, type);
    if (p->flags & dnnl_fuse_norm_add_relu)
        add_twin(p, DNNL_ARG_SRC_1, DNNL_ARG_DST, false);
    if (p->propagation == dnnl_forward_training || rng_percent(&d->form, 40))
        return;
    if (kind_of(p) == BATCH) {
        p->post_ops[p->post_op_count++] = (post_op){dnnl_eltwise, dnnl_eltwise_relu};
        return;
    }
    draw_post_ops(p, d, UP_TO_ELTWISE);
    if (rng_percent(&d->form, 40)) {
        add_scales(p, DNNL_ARG_SRC, 0, 0.5);
        add_scales(p, DNNL_ARG_DST, 0, 1);
    }
}

static void draw_backward(problem *p, generator *d)
{
    p->propagation = d->turn % 4 ? dnnl_backward : dnnl_backward_data;
    draw_gradients_like(p, d, draw_source(p, d));
    /* The manual has no such case, and oneDNN then asks for the parameters' gradients as well. */
    if (p->propagation == dnnl_backward_data && kind_of(p) != LAYER)
        p->flags &= ~(dnnl_use_scale | dnnl_use_shift);
    add_statistics(p, d, false);
    add_parameter(p, dnnl_use_scale, DNNL_ARG_SCALE, draw_parameter_type(p, d));
    if (p->propagation == dnnl_backward) {
        const dnnl_data_type_t type = draw_parameter_type(p, d);
        add_parameter(p, dnnl_use_scale, DNNL_ARG_DIFF_SCALE, type);
        add_parameter(p, dnnl_use_shift, DNNL_ARG_DIFF_SHIFT, type);
    }
    if (p->flags & dnnl_fuse_norm_add_relu)
        add_twin(p, DNNL_ARG_DIFF_SRC_1, DNNL_ARG_DIFF_DST, true);
}

/* With given statistics and no shift, every implementation's ReLU passes the same elements. */
static problem forward_of(const problem *p)
{
    static const family *const forward_families[] = {&batch_norm_family, &layer_norm_family,
                                                     &group_norm_family};
    problem forward = *p;
    forward.family = forward_families[kind_of(p)];
    forward.propagation = dnnl_forward_training;
    forward.flags = dnnl_use_global_stats | (p->flags & dnnl_rms_norm);
    if (p->flags & (dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu))
        forward.flags |= dnnl_fuse_norm_relu;
    forward.operand_count = 0;
    for (const operand *o = p->operands; o < p->operands + p->operand_count; o++)
        if (o->key == DNNL_ARG_SRC || o->key == DNNL_ARG_MEAN || o->key == DNNL_ARG_VARIANCE)
            forward.operands[forward.operand_count++] = *o;
    const operand *src = problem_operand(p, DNNL_ARG_SRC);
    if (src)
        problem_add(&forward, DNNL_ARG_DST, src->type, src->rank, src->dims)->layout = src->layout;
    return forward;
}

static double elements_per_channel(const problem *p)
{
    const operand *src = problem_operand(p, DNNL_ARG_SRC);
    return operand_elements(src) / fmax(1, src->dims[kind_of(p) == LAYER ? src->rank - 1 : 1]);
}

static double row_length(const problem *p)
{
    const operand *src = problem_operand(p, DNNL_ARG_SRC);
    return kind_of(p) == BATCH   ? elements_per_channel(p)
           : kind_of(p) == LAYER ? src->dims[src->rank - 1]
                                 : operand_elements(src) / fmax(1, src->dims[0] * p->size);
}

/* The largest value of x - mean. */
static double deviation(const problem *p)
{
    return p->flags & dnnl_rms_norm ? accuracy_of_input(p, DNNL_ARG_SRC).magnitude : 4;
}

static accuracy bound_forward(const problem *p)
{
    /* Coarse values repeat a few terms, whose rounding errors do not cancel. */
    const double length = row_length(p), error = 0x1p-24 * (16 + 2 * sqrt(length) + length / 16);
    const double gain = 2 / sqrtf(p->epsilon);
    return (accuracy){gain * deviation(p) + 4,
                      gain * error * accuracy_of_input(p, DNNL_ARG_SRC).magnitude, error};
}

static accuracy bound_backward(const problem *p)
{
    const double terms = fmax(row_length(p), elements_per_channel(p));
    const double largest = 8 * deviation(p) * (deviation(p) + sqrt(terms));
    return (accuracy){largest, largest * 0x1p-24 * (8 + sqrt(terms))};
}

const family batch_norm_family = {"batch_norm", draw_forward, dnnl_batch_normalization,
                                  bound_forward};
const family layer_norm_family = {"layer_norm", draw_forward, dnnl_layer_normalization,
                                  bound_forward};
const family group_norm_family = {"group_norm", draw_forward, dnnl_group_normalization,
                                  bound_forward};
const family batch_norm_backward_family = {"batch_norm_backward", draw_backward,
                                           dnnl_batch_normalization, bound_backward,
                                           .forward = forward_of};
const family layer_norm_backward_family = {"layer_norm_backward", draw_backward,
                                           dnnl_layer_normalization, bound_backward,
                                           .forward = forward_of};
const family group_norm_backward_family = {"group_norm_backward", draw_backward,
                                           dnnl_group_normalization, bound_backward,
                                           .forward = forward_of};
