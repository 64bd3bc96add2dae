#include "problem.h"

static bool parse(const statement *s, problem *p)
{
    layer l;
    if (!parse_layer(s->descriptor, LAYER_OUTPUT_CHANNELS, s->option[OPTION_MB], &l))
        return false;
    const shape source = layer_shape(&l, l.batch, l.input_channels, l.window.input);
    const shape weights = layer_shape(&l, l.output_channels, l.input_channels, l.window.input);
    p->flops = 2 * (double)l.batch * shape_volume(&weights);
    return add_weighted_operands(s, p, source, weights, (shape){1, {l.output_channels}},
                                 (shape){2, {l.batch, l.output_channels}});
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    return dnnl_inner_product_forward_primitive_desc_create(
        out, engine, dnnl_forward_inference, problem_layout(p, DNNL_ARG_SRC),
        problem_layout(p, DNNL_ARG_WEIGHTS), problem_layout(p, DNNL_ARG_BIAS),
        problem_layout(p, DNNL_ARG_DST), p->attributes);
}

const primitive_kind ip_kind = {
    .name = "ip",
    .options = TAKES_WEIGHTS | TAKES(DIR) | TAKES(MB),
    .parse = parse,
    .describe = describe,
};
