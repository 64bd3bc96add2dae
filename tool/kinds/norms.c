/* Layer, batch and group normalisation. */

#include "problem.h"

#define TAKES_NORM (TAKES(DIR) | TAKES(DT) | TAKES(TAG) | TAKES(FLAGS) | TAKES_ATTRIBUTES)

static const float epsilon = 1e-5f;

static bool parse_flags(const char *letters, unsigned *out)
{
    static const choice flags[] = {
        {"G", dnnl_use_global_stats},
        {"C", dnnl_use_scale},
        {"H", dnnl_use_shift},
        {"R", dnnl_fuse_norm_relu},
        {"M", dnnl_rms_norm},
        {"A", dnnl_fuse_norm_add_relu},
        {0},
    };
    for (int flag; *letters; letters++) {
        if (!parse_choice((char[]){*letters, 0}, "flag", flags, &flag))
            return false;
        *out |= flag;
    }
    return true;
}

static bool add_statistics(problem *p, shape statistics)
{
    if (!add_operand(p, DNNL_ARG_MEAN, "mean", statistics, dnnl_f32, "abx") ||
        !add_operand(p, DNNL_ARG_VARIANCE, "variance", statistics, dnnl_f32, "abx"))
        return false;
    p->operands[p->operand_count - 1].constant = 2; /* random values might be negative */
    return true;
}

static bool add_gradients(problem *p)
{
    turn_into_gradient(p, DNNL_ARG_DST);
    turn_into_gradient(p, DNNL_ARG_SRC_1);
    return add_gradient(p, DNNL_ARG_SRC) &&
           (p->backward != dnnl_backward ||
            (add_gradient(p, DNNL_ARG_SCALE) && add_gradient(p, DNNL_ARG_SHIFT)));
}

static bool add_operands(const statement *s, problem *p, shape data, int channel_axis,
                         shape statistics)
{
    const shape channels = {1, {data.dims[channel_axis]}};
    dnnl_data_type_t types[2];
    fields tags;
    if (!parse_flags(s->option[OPTION_FLAGS], &p->flags))
        return false;
    if (p->flags & (dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu))
        add_workspace(p);
    const bool has_statistics =
        p->flags & dnnl_use_global_stats || p->forward == dnnl_forward_training;
    return parse_types(s->option[OPTION_DT], 2, types) &&
           split(option_or(s, OPTION_TAG, "abx"), ':', 2, &tags) &&
           add_operand(p, DNNL_ARG_SRC, "src", data, types[0], tags.at[0]) &&
           add_operand(p, DNNL_ARG_DST, "dst", data, types[1], tags.at[tags.count - 1]) &&
           (!(p->flags & dnnl_use_scale) ||
            add_operand(p, DNNL_ARG_SCALE, "scale", channels, dnnl_f32, "a")) &&
           (!(p->flags & dnnl_use_shift) ||
            add_operand(p, DNNL_ARG_SHIFT, "shift", channels, dnnl_f32, "a")) &&
           (!(p->flags & dnnl_fuse_norm_add_relu) ||
            add_operand(p, DNNL_ARG_SRC_1, "src1", data, types[0], tags.at[0])) &&
           (!has_statistics || add_statistics(p, statistics)) && add_gradients(p);
}

static bool parse_lnorm(const statement *s, problem *p)
{
    shape data;
    if (!parse_shapes(s->descriptor, 1, &data))
        return false;
    if (data.ndims < 2)
        return fail_with("the shape needs at least 2 dimensions");
    shape rows = data;
    rows.ndims--;
    return add_operands(s, p, data, rows.ndims, rows);
}

static bool parse_bnorm(const statement *s, problem *p)
{
    layer l;
    return parse_layer(s->descriptor, 0, s->option[OPTION_MB], &l) &&
           add_operands(s, p, layer_shape(&l, l.batch, l.input_channels, l.window.input), 1,
                        (shape){1, {l.input_channels}});
}

static bool parse_gnorm(const statement *s, problem *p)
{
    layer l;
    if (!parse_layer(s->descriptor, LAYER_GROUPS, s->option[OPTION_MB], &l))
        return false;
    p->groups = l.groups;
    return add_operands(s, p, layer_shape(&l, l.batch, l.input_channels, l.window.input), 1,
                        (shape){2, {l.batch, l.groups}});
}

static dnnl_status_t describe_lnorm(const problem *p, dnnl_engine_t engine,
                                    dnnl_primitive_desc_t *out)
{
    return dnnl_layer_normalization_forward_primitive_desc_create(
        out, engine, p->forward, problem_layout(p, DNNL_ARG_SRC), problem_layout(p, DNNL_ARG_DST),
        problem_layout(p, DNNL_ARG_MEAN), epsilon, p->flags, p->attributes);
}

static dnnl_status_t describe_bnorm(const problem *p, dnnl_engine_t engine,
                                    dnnl_primitive_desc_t *out)
{
    return dnnl_batch_normalization_forward_primitive_desc_create(
        out, engine, p->forward, problem_layout(p, DNNL_ARG_SRC), problem_layout(p, DNNL_ARG_DST),
        epsilon, p->flags, p->attributes);
}

static dnnl_status_t describe_gnorm(const problem *p, dnnl_engine_t engine,
                                    dnnl_primitive_desc_t *out)
{
    return dnnl_group_normalization_forward_primitive_desc_create(
        out, engine, p->forward, problem_layout(p, DNNL_ARG_SRC), problem_layout(p, DNNL_ARG_DST),
        p->groups, epsilon, p->flags, p->attributes);
}

static dnnl_status_t lnorm_backward(const problem *p, dnnl_engine_t engine,
                                    const_dnnl_primitive_desc_t hint, dnnl_primitive_desc_t *out)
{
    return dnnl_layer_normalization_backward_primitive_desc_create(
        out, engine, p->backward, problem_layout(p, DNNL_ARG_DIFF_SRC),
        problem_layout(p, DNNL_ARG_DIFF_DST), problem_layout(p, DNNL_ARG_SRC),
        problem_layout(p, DNNL_ARG_MEAN), epsilon, p->flags, hint, p->attributes);
}

static dnnl_status_t bnorm_backward(const problem *p, dnnl_engine_t engine,
                                    const_dnnl_primitive_desc_t hint, dnnl_primitive_desc_t *out)
{
    return dnnl_batch_normalization_backward_primitive_desc_create(
        out, engine, p->backward, problem_layout(p, DNNL_ARG_DIFF_SRC),
        problem_layout(p, DNNL_ARG_DIFF_DST), problem_layout(p, DNNL_ARG_SRC), epsilon, p->flags,
        hint, p->attributes);
}

static dnnl_status_t gnorm_backward(const problem *p, dnnl_engine_t engine,
                                    const_dnnl_primitive_desc_t hint, dnnl_primitive_desc_t *out)
{
    return dnnl_group_normalization_backward_primitive_desc_create(
        out, engine, p->backward, problem_layout(p, DNNL_ARG_DIFF_SRC),
        problem_layout(p, DNNL_ARG_DIFF_DST), problem_layout(p, DNNL_ARG_SRC), p->groups, epsilon,
        p->flags, hint, p->attributes);
}

enum { DIRECTIONS = BACKWARD_DATA | BACKWARD_BOTH };

const primitive_kind lnorm_kind = {"lnorm",        TAKES_NORM, parse_lnorm,
                                   describe_lnorm, DIRECTIONS, lnorm_backward};
const primitive_kind bnorm_kind = {"bnorm",    TAKES_NORM | TAKES(MB), parse_bnorm, describe_bnorm,
                                   DIRECTIONS, bnorm_backward};
const primitive_kind gnorm_kind = {"gnorm",    TAKES_NORM | TAKES(MB), parse_gnorm, describe_gnorm,
                                   DIRECTIONS, gnorm_backward};
