/* Layer, batch and group normalisation. */

#include "parse/operands.h"

#define TAKES_NORM (TAKES(DIR) | TAKES(DT) | TAKES(TAG) | TAKES(FLAGS) | TAKES(INPLACE))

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
    if (same_word(letters, "none"))
        return true;
    for (int flag; *letters; letters++) {
        if (!parse_choice((char[]){*letters, 0}, "flag", flags, &flag))
            return false;
        *out |= flag;
    }
    return true;
}

static bool add_statistics(problem *p, shape statistics, const char *tag)
{
    if (same_word(tag, "undef"))
        tag = "any"; /* which is what the primitive makes of no descriptor */
    /* A random variance might be negative. */
    return add_operand(p, DNNL_ARG_MEAN, "mean", statistics, dnnl_f32, tag) &&
           add_operand(p, DNNL_ARG_VARIANCE, "variance", statistics, dnnl_f32, tag) &&
           fill_newest(p, 2);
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
    if (!split(option_or(s, OPTION_TAG, "abx"), ':', 2, &tags))
        return false;
    const char *usual_dtag = p->kind->kind == dnnl_batch_normalization ? tags.at[0] : "any";
    return parse_types(s->option[OPTION_DT], 2, types) &&
           parse_types(s->option[OPTION_SS_DT], 1, &p->scale_type) &&
           add_operand(p, DNNL_ARG_SRC, "src", data, types[0], tags.at[0]) &&
           add_operand(p, DNNL_ARG_DST, "dst", data, types[1],
                       tags.count > 1 ? tags.at[1] : usual_dtag) &&
           (!(p->flags & dnnl_use_scale) ||
            add_operand(p, DNNL_ARG_SCALE, "scale", channels, p->scale_type, "a")) &&
           (!(p->flags & dnnl_use_shift) ||
            add_operand(p, DNNL_ARG_SHIFT, "shift", channels, p->scale_type, "a")) &&
           (!(p->flags & dnnl_fuse_norm_add_relu) ||
            add_operand(p, DNNL_ARG_SRC_1, "src1", data, types[0], tags.at[0])) &&
           (!has_statistics ||
            add_statistics(p, statistics, option_or(s, OPTION_STAT_TAG, "abx"))) &&
           add_gradients(p);
}

static bool parse_lnorm(const statement *s, problem *p)
{
    shape data;
    if (!parse_shapes(s->descriptor, 1, &data))
        return false;
    if (data.ndims < 2)
        return refuse_with("the shape needs at least 2 dimensions");
    p->epsilon = 1e-5f;
    shape rows = data;
    rows.ndims--;
    return add_operands(s, p, data, rows.ndims, rows);
}

/* A layer, and perhaps an entry such as eps0.001. */
static bool parse_image(const statement *s, problem *p, unsigned entries, layer *out)
{
    char text[MAX_WORD];
    without_name(s->descriptor, text);
    p->epsilon = (float)take_entry(text, "eps", 1.0 / 16);
    return parse_layer(text, entries, s->option[OPTION_MB], out);
}

static bool parse_bnorm(const statement *s, problem *p)
{
    layer l;
    return parse_image(s, p, 0, &l) &&
           add_operands(s, p, layer_shape(&l, l.batch, l.input_channels, l.window.input), 1,
                        (shape){1, {l.input_channels}});
}

static bool parse_gnorm(const statement *s, problem *p)
{
    layer l;
    if (!parse_image(s, p, LAYER_GROUPS, &l))
        return false;
    p->groups = l.groups;
    return add_operands(s, p, layer_shape(&l, l.batch, l.input_channels, l.window.input), 1,
                        (shape){2, {l.batch, l.groups}});
}

const primitive_kind lnorm_kind = {
    .name = "lnorm",
    .kind = dnnl_layer_normalization,
    .options = TAKES_NORM | TAKES(STAT_TAG) | TAKES(SS_DT),
    .default_direction = "FWD_D",
    .goes_backward = BACKWARD_DATA | BACKWARD_BOTH,
    .parse = parse_lnorm,
};

const primitive_kind bnorm_kind = {
    .name = "bnorm",
    .kind = dnnl_batch_normalization,
    .options = TAKES_NORM | TAKES(MB) | TAKES(STRIDES),
    .default_direction = "FWD_D",
    .goes_backward = BACKWARD_DATA | BACKWARD_BOTH,
    .parse = parse_bnorm,
};

const primitive_kind gnorm_kind = {
    .name = "gnorm",
    .kind = dnnl_group_normalization,
    .options = TAKES_NORM | TAKES(MB),
    .default_direction = "FWD_D",
    .goes_backward = BACKWARD_DATA | BACKWARD_BOTH,
    .parse = parse_gnorm,
};
