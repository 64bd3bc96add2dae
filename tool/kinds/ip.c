#include "parse/operands.h"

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
    const_dnnl_memory_desc_t src = problem_layout(p, DNNL_ARG_SRC),
                             weights = problem_layout(p, DNNL_ARG_WEIGHTS),
                             bias = problem_layout(p, DNNL_ARG_BIAS),
                             dst = problem_layout(p, DNNL_ARG_DST);
    if (p->backward == dnnl_backward_data)
        return dnnl_inner_product_backward_data_primitive_desc_create(out, engine, src, weights,
                                                                      dst, NULL, p->attributes);
    if (p->backward == dnnl_backward_weights)
        return dnnl_inner_product_backward_weights_primitive_desc_create(
            out, engine, src, weights, bias, dst, NULL, p->attributes);
    return dnnl_inner_product_forward_primitive_desc_create(out, engine, p->forward, src, weights,
                                                            bias, dst, p->attributes);
}

const primitive_kind ip_kind = {
    .name = "ip",
    .options = TAKES_WEIGHTS | TAKES(CFG) | TAKES(DIR) | TAKES(MB),
    .default_direction = "FWD_B",
    .parse = parse,
    .describe = describe,
    .goes_backward = BACKWARD_DATA | BACKWARD_WEIGHTS,
};
