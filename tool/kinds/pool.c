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

const primitive_kind pool_kind = {
    .name = "pool",
    .kind = dnnl_pooling,
    .options = TAKES(DIR) | TAKES(DT) | TAKES(CFG) | TAKES(TAG) | TAKES(MB) | TAKES(ALG),
    .default_direction = "FWD_D",
    .parse = parse,
    .goes_backward = BACKWARD_DATA,
};
