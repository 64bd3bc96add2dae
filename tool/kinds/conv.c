/* Convolution and deconvolution. */

#include "parse/operands.h"

#include <inttypes.h>
#include <string.h>

static const choice algorithms[] = {
    {"direct", dnnl_convolution_direct},
    {"auto", dnnl_convolution_auto},
    {"wino", dnnl_convolution_winograd},
    {"convolution_direct", dnnl_convolution_direct},
    {"convolution_auto", dnnl_convolution_auto},
    {"convolution_winograd", dnnl_convolution_winograd},
    {0},
};

static const choice transposed_algorithms[] = {
    {"direct", dnnl_deconvolution_direct},
    {"auto", dnnl_deconvolution_direct},
    {"wino", dnnl_deconvolution_winograd},
    {"deconvolution_direct", dnnl_deconvolution_direct},
    {"deconvolution_winograd", dnnl_deconvolution_winograd},
    {0},
};

static bool parse(const statement *s, problem *p)
{
    const bool transposed = p->kind->kind == dnnl_deconvolution;
    layer l;
    if (!parse_layer(s->descriptor,
                     LAYER_GROUPS | LAYER_OUTPUT_CHANNELS | LAYER_KERNEL |
                         (transposed ? LAYER_TRANSPOSED : 0),
                     s->option[OPTION_MB], &l) ||
        !parse_choice(s->option[OPTION_ALG], "algorithm",
                      transposed ? transposed_algorithms : algorithms, &p->algorithm))
        return false;
    const int64_t groups = p->groups = l.groups;
    if (l.input_channels % groups || l.output_channels % groups)
        return refuse_with("%" PRId64 " groups do not divide ic and oc", groups);
    p->window = l.window;

    const shape source = layer_shape(&l, l.batch, l.input_channels, l.window.input);
    const shape destination = layer_shape(&l, l.batch, l.output_channels, l.window.output);
    const shape filter = layer_shape(&l, 1, l.input_channels / groups, l.window.kernel);
    const shape positions =
        layer_shape(&l, l.batch, l.output_channels, transposed ? l.window.input : l.window.output);
    p->flops = 2 * shape_volume(&positions) * shape_volume(&filter);

    shape weights = filter;
    weights.dims[0] = l.output_channels / groups;
    if (l.names_groups) {
        memmove(weights.dims + 1, weights.dims, weights.ndims++ * sizeof *weights.dims);
        weights.dims[0] = groups;
    }
    return add_weighted_operands(s, p, source, weights, (shape){1, {l.output_channels}},
                                 destination);
}

#define CONVOLUTION                                                                               \
    .options = TAKES_WEIGHTS | TAKES(CFG) | TAKES(STRIDES) | TAKES(DIR) | TAKES(MB) | TAKES(ALG), \
    .default_direction = "FWD_B", .goes_backward = BACKWARD_DATA | BACKWARD_WEIGHTS,              \
    .parse = parse

const primitive_kind conv_kind = {.name = "conv", .kind = dnnl_convolution, CONVOLUTION};
const primitive_kind deconv_kind = {.name = "deconv", .kind = dnnl_deconvolution, CONVOLUTION};
