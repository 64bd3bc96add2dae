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

const primitive_kind ip_kind = {
    .name = "ip",
    .kind = dnnl_inner_product,
    .options = TAKES_WEIGHTS | TAKES(CFG) | TAKES(DIR) | TAKES(MB),
    .default_direction = "FWD_B",
    .parse = parse,
    .goes_backward = BACKWARD_DATA | BACKWARD_WEIGHTS,
};
