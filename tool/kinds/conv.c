/* Convolution and deconvolution. */

#include "parse/operands.h"

#include <inttypes.h>
#include <string.h>

extern const primitive_kind deconv_kind;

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
    const bool transposed = p->kind == &deconv_kind;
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
        return fail_with("%" PRId64 " groups do not divide ic and oc", groups);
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

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    const bool transposed = p->kind == &deconv_kind;
    const window *w = &p->window;
    const_dnnl_memory_desc_t src = problem_layout(p, DNNL_ARG_SRC),
                             weights = problem_layout(p, DNNL_ARG_WEIGHTS),
                             bias = problem_layout(p, DNNL_ARG_BIAS),
                             dst = p->before_depthwise ? p->before_depthwise
                                                       : problem_layout(p, DNNL_ARG_DST);
    if (p->backward == dnnl_backward_data)
        return (transposed ? dnnl_deconvolution_backward_data_primitive_desc_create
                           : dnnl_convolution_backward_data_primitive_desc_create)(
            out, engine, p->algorithm, src, weights, dst, w->strides, w->dilation,
            w->padding_before, w->padding_after, NULL, p->attributes);
    if (p->backward == dnnl_backward_weights)
        return (transposed ? dnnl_deconvolution_backward_weights_primitive_desc_create
                           : dnnl_convolution_backward_weights_primitive_desc_create)(
            out, engine, p->algorithm, src, weights, bias, dst, w->strides, w->dilation,
            w->padding_before, w->padding_after, NULL, p->attributes);
    return (transposed ? dnnl_deconvolution_forward_primitive_desc_create
                       : dnnl_convolution_forward_primitive_desc_create)(
        out, engine, p->forward, p->algorithm, src, weights, bias, dst, w->strides, w->dilation,
        w->padding_before, w->padding_after, p->attributes);
}

#define CONVOLUTION                                                                               \
    .options = TAKES_WEIGHTS | TAKES(CFG) | TAKES(STRIDES) | TAKES(DIR) | TAKES(MB) | TAKES(ALG), \
    .default_direction = "FWD_B", .goes_backward = BACKWARD_DATA | BACKWARD_WEIGHTS,              \
    .parse = parse, .describe = describe

const primitive_kind conv_kind = {.name = "conv", CONVOLUTION};
const primitive_kind deconv_kind = {.name = "deconv", CONVOLUTION};
