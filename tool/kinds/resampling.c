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

const primitive_kind resampling_kind = {
    .name = "resampling",
    .kind = dnnl_resampling,
    .options = TAKES(DIR) | TAKES(SDT) | TAKES(DDT) | TAKES(TAG) | TAKES(MB) | TAKES(ALG),
    .default_direction = "FWD_D",
    .parse = parse,
    .goes_backward = BACKWARD_DATA,
};
