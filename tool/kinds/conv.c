#include "problem.h"

#include <inttypes.h>
#include <string.h>

static const choice algorithms[] = {
    {"direct", dnnl_convolution_direct},
    {"auto", dnnl_convolution_auto},
    {"wino", dnnl_convolution_winograd},
    {0},
};

static bool parse(const statement *s, problem *p)
{
    layer l;
    if (!parse_layer(s->descriptor, LAYER_GROUPS | LAYER_OUTPUT_CHANNELS | LAYER_KERNEL,
                     s->option[OPTION_MB], &l) ||
        !parse_choice(s->option[OPTION_ALG], "algorithm", algorithms, &p->algorithm))
        return false;
    const int64_t groups = p->groups = l.groups;
    if (l.input_channels % groups || l.output_channels % groups)
        return complain("%" PRId64 " groups do not divide ic and oc", groups);
    p->window = l.window;

    const shape source = layer_shape(&l, l.batch, l.input_channels, l.window.input);
    const shape destination = layer_shape(&l, l.batch, l.output_channels, l.window.output);
    const shape filter = layer_shape(&l, 1, l.input_channels / groups, l.window.kernel);
    p->flops = 2 * shape_volume(&destination) * shape_volume(&filter);

    shape weights = filter;
    weights.dims[0] = l.output_channels / groups;
    if (groups > 1) {
        memmove(weights.dims + 1, weights.dims, weights.ndims++ * sizeof *weights.dims);
        weights.dims[0] = groups;
        p->weights_channel_mask = 1 << 0 | 1 << 1;
    }
    return add_weighted_operands(s, p, source, weights, (shape){1, {l.output_channels}},
                                 destination);
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    const window *w = &p->window;
    return dnnl_convolution_forward_primitive_desc_create(
        out, engine, dnnl_forward_inference, p->algorithm, problem_layout(p, DNNL_ARG_SRC),
        problem_layout(p, DNNL_ARG_WEIGHTS), problem_layout(p, DNNL_ARG_BIAS),
        problem_layout(p, DNNL_ARG_DST), w->strides, w->dilation, w->padding_before,
        w->padding_after, p->attributes);
}

const primitive_kind conv_kind = {
    .name = "conv",
    .options = TAKES_WEIGHTS | TAKES(DIR) | TAKES(MB) | TAKES(ALG),
    .parse = parse,
    .describe = describe,
};
