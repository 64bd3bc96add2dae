#include "parse/operands.h"

static const choice algorithms[] = {
    {"max", dnnl_pooling_max},
    {"avg_np", dnnl_pooling_avg_exclude_padding},
    {"avg_p", dnnl_pooling_avg_include_padding},
    {"pooling_max", dnnl_pooling_max},
    {"pooling_avg_exclude_padding", dnnl_pooling_avg_exclude_padding},
    {"pooling_avg_include_padding", dnnl_pooling_avg_include_padding},
    {0},
};

static bool parse(const statement *s, problem *p)
{
    layer l;
    if (!parse_layer(s->descriptor, LAYER_KERNEL, s->option[OPTION_MB], &l) ||
        !parse_choice(s->option[OPTION_ALG], "algorithm", algorithms, &p->algorithm))
        return false;
    p->window = l.window;
    const shape source = layer_shape(&l, l.batch, l.input_channels, l.window.input);
    const shape destination = layer_shape(&l, l.batch, l.input_channels, l.window.output);
    add_workspace(p);
    return add_ends(s, p, source, destination);
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    const window *w = &p->window;
    return dnnl_pooling_forward_primitive_desc_create(
        out, engine, p->forward, p->algorithm, problem_layout(p, DNNL_ARG_SRC),
        problem_layout(p, DNNL_ARG_DST), w->strides, w->kernel, w->dilation, w->padding_before,
        w->padding_after, p->attributes);
}

static dnnl_status_t describe_backward(const problem *p, dnnl_engine_t engine,
                                       const_dnnl_primitive_desc_t hint, dnnl_primitive_desc_t *out)
{
    const window *w = &p->window;
    return dnnl_pooling_backward_primitive_desc_create(
        out, engine, p->algorithm, problem_layout(p, DNNL_ARG_DIFF_SRC),
        problem_layout(p, DNNL_ARG_DIFF_DST), w->strides, w->kernel, w->dilation, w->padding_before,
        w->padding_after, hint, p->attributes);
}

const primitive_kind pool_kind = {
    .name = "pool",
    .options = TAKES(DIR) | TAKES(DT) | TAKES(CFG) | TAKES(TAG) | TAKES(MB) | TAKES(ALG),
    .default_direction = "FWD_D",
    .parse = parse,
    .describe = describe,
    .goes_backward = BACKWARD_DATA,
    .describe_backward = describe_backward,
};
