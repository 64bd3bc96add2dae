#include "parse/operands.h"

static bool parse(const statement *s, problem *p)
{
    p->algorithm = find_algorithm(option_or(s, OPTION_ALG, "nearest"), dnnl_resampling_nearest,
                                  dnnl_resampling_linear);
    if (!p->algorithm)
        return fail_with("unknown resampling '%s': choose from nearest, linear",
                         s->option[OPTION_ALG]);
    layer l;
    return parse_layer(s->descriptor, LAYER_OUTPUT_SIZE, s->option[OPTION_MB], &l) &&
           add_ends(s, p, layer_shape(&l, l.batch, l.input_channels, l.window.input),
                    layer_shape(&l, l.batch, l.input_channels, l.window.output));
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    return dnnl_resampling_forward_primitive_desc_create(
        out, engine, p->forward, p->algorithm, NULL, problem_layout(p, DNNL_ARG_SRC),
        problem_layout(p, DNNL_ARG_DST), p->attributes);
}

static dnnl_status_t describe_backward(const problem *p, dnnl_engine_t engine,
                                       const_dnnl_primitive_desc_t hint, dnnl_primitive_desc_t *out)
{
    return dnnl_resampling_backward_primitive_desc_create(
        out, engine, p->algorithm, NULL, problem_layout(p, DNNL_ARG_DIFF_SRC),
        problem_layout(p, DNNL_ARG_DIFF_DST), hint, p->attributes);
}

const primitive_kind resampling_kind = {
    .name = "resampling",
    .options = TAKES(DIR) | TAKES(SDT) | TAKES(DDT) | TAKES(TAG) | TAKES(MB) | TAKES(ALG),
    .default_direction = "FWD_D",
    .parse = parse,
    .describe = describe,
    .goes_backward = BACKWARD_DATA,
    .describe_backward = describe_backward,
};
