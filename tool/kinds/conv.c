#include "problem.h"

#include <inttypes.h>
#include <string.h>

static const choice algorithms[] = {
    {"direct", dnnl_convolution_direct},
    {"auto", dnnl_convolution_auto},
    {"wino", dnnl_convolution_winograd},
    {0},
};

/* Makes gradients of the destination and of what the direction computes. */
static void turn_backward(problem *p)
{
    static const struct {
        int direction, argument, gradient;
        const char *role;
    } gradients[] = {
        {dnnl_backward_data, DNNL_ARG_DST, DNNL_ARG_DIFF_DST, "diff_dst"},
        {dnnl_backward_data, DNNL_ARG_SRC, DNNL_ARG_DIFF_SRC, "diff_src"},
        {dnnl_backward_weights, DNNL_ARG_DST, DNNL_ARG_DIFF_DST, "diff_dst"},
        {dnnl_backward_weights, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_WEIGHTS, "diff_wei"},
        {dnnl_backward_weights, DNNL_ARG_BIAS, DNNL_ARG_DIFF_BIAS, "diff_bia"},
    };
    for (operand *o = p->operands; o < p->operands + p->operand_count; o++)
        for (size_t i = 0; i < sizeof gradients / sizeof *gradients; i++)
            if (gradients[i].direction == p->backward && gradients[i].argument == o->argument) {
                o->argument = gradients[i].gradient;
                o->role = gradients[i].role;
            }
}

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
    if (!add_weighted_operands(s, p, source, weights, (shape){1, {l.output_channels}}, destination))
        return false;
    turn_backward(p);
    return true;
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    const window *w = &p->window;
    if (p->backward == dnnl_backward_data)
        return dnnl_convolution_backward_data_primitive_desc_create(
            out, engine, p->algorithm, problem_layout(p, DNNL_ARG_DIFF_SRC),
            problem_layout(p, DNNL_ARG_WEIGHTS), problem_layout(p, DNNL_ARG_DIFF_DST), w->strides,
            w->dilation, w->padding_before, w->padding_after, NULL, p->attributes);
    if (p->backward == dnnl_backward_weights)
        return dnnl_convolution_backward_weights_primitive_desc_create(
            out, engine, p->algorithm, problem_layout(p, DNNL_ARG_SRC),
            problem_layout(p, DNNL_ARG_DIFF_WEIGHTS), problem_layout(p, DNNL_ARG_DIFF_BIAS),
            problem_layout(p, DNNL_ARG_DIFF_DST), w->strides, w->dilation, w->padding_before,
            w->padding_after, NULL, p->attributes);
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
    .goes_backward = true,
};
