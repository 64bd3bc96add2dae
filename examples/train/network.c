/* Each layer appends its forward pass to one pipeline and puts its gradients at the front of
 * another. The layers are built twice, for training and for inference, over the same parameters. */
#include "train/network.h"

#include "common/failure.h"
#include "train/dataset.h"

#include <math.h>
#include <stdlib.h>

enum { KERNEL = 3, MOST_DESCS = 64 };

static const int block_channels[] = {16, 32};
static const float momentum = 0.9f, epsilon = 1e-5f;

/* A tensor and its gradient, which is null where none is needed. */
typedef struct {
    dnnl_memory_t value, gradient;
} variable;

typedef struct {
    network *net;
    dnnl_engine_t engine;
    int ranks;
    unsigned short random[3];
    const_dnnl_primitive_attr_t attr;
    bool trains;
    pipeline *line; /* takes the forward pass */
    int parameters_used;
    variable parameters[MOST_TRACKED];
    int desc_count;
    dnnl_primitive_desc_t descs[MOST_DESCS]; /* kept, because later ones take them as hints */
} builder;

#define ARGUMENTS(...) ((const dnnl_exec_arg_t[]){__VA_ARGS__, {0}})

static dnnl_primitive_desc_t *next_desc(builder *b)
{
    return &b->descs[b->desc_count++];
}

static dnnl_primitive_desc_t last_desc(const builder *b)
{
    return b->descs[b->desc_count - 1];
}

static dnnl_prop_kind_t propagation(const builder *b)
{
    return b->trains ? dnnl_forward_training : dnnl_forward_inference;
}

/* Channels come last, in weights too. */
static const_dnnl_memory_desc_t describe(builder *b, shape dims)
{
    return pipeline_describe(b->line, &dims, dnnl_f32,
                             dims.rank == 4   ? dnnl_acdb
                             : dims.rank == 2 ? dnnl_ab
                                              : dnnl_a);
}

static bool make_variable(builder *b, shape dims, variable *out)
{
    const_dnnl_memory_desc_t desc = describe(b, dims);
    *out = (variable){0};
    return desc && (out->value = pipeline_buffer(b->line, desc)) &&
           (!b->trains || (out->gradient = pipeline_buffer(b->line, desc)));
}

/* Its values are `centre`, give or take `spread`. */
static dnnl_memory_t draw(builder *b, shape dims, float centre, float spread)
{
    const_dnnl_memory_desc_t desc = describe(b, dims);
    float *values = desc ? allocate(shape_values(&dims), sizeof *values) : NULL;
    if (!values)
        return NULL;
    for (size_t i = 0; i < shape_values(&dims); i++)
        values[i] = centre + spread * (float)(2 * erand48(b->random) - 1);
    dnnl_memory_t tensor = pipeline_constant(b->line, desc, values);
    free(values);
    return tensor;
}

/* average = momentum * average + gain * the ranks' mean; learnt += step size * average */
static bool append_update(builder *b, tracked t, float gain)
{
    network *net = b->net;
    const_dnnl_memory_desc_t flat = desc_of(t.average);
    const_dnnl_primitive_attr_t accumulating = pipeline_attributes(net->update, true, false);
    net->tracked[net->tracked_count++] = t;
    TRY(accumulating &&
        OK(dnnl_sum_primitive_desc_create(next_desc(b), b->engine, flat, 2,
                                          (const float[]){momentum, gain / (float)b->ranks},
                                          (const_dnnl_memory_desc_t[]){flat, flat}, b->attr)) &&
        pipeline_append(net->update, last_desc(b),
                        ARGUMENTS({DNNL_ARG_MULTIPLE_SRC, t.average},
                                  {DNNL_ARG_MULTIPLE_SRC + 1, t.measured},
                                  {DNNL_ARG_DST, t.average})));
    return !t.learnt ||
           (OK(dnnl_binary_primitive_desc_create(next_desc(b), b->engine, dnnl_binary_mul, flat,
                                                 desc_of(net->step_size), flat, accumulating)) &&
            pipeline_append(net->update, last_desc(b),
                            ARGUMENTS({DNNL_ARG_SRC_0, t.average}, {DNNL_ARG_SRC_1, net->step_size},
                                      {DNNL_ARG_DST, t.learnt})));
}

/* Gives the next parameter, which the training pass makes and the inference pass finds again. */
static bool parameter(builder *b, shape dims, float centre, float spread, variable *out)
{
    variable *kept = &b->parameters[b->parameters_used++];
    if (b->trains) {
        tracked t;
        TRY((kept->value = draw(b, dims, centre, spread)) &&
            (kept->gradient = pipeline_buffer(b->line, desc_of(kept->value))) &&
            (t.measured = pipeline_flatten(b->line, kept->gradient)) &&
            (t.average = draw(b, shape_of(t.measured), 0, 0)) &&
            (t.learnt = pipeline_flatten(b->line, kept->value)) && append_update(b, t, 1));
    }
    *out = *kept;
    return true;
}

/* The same for a statistic: that of the batch in training, and its average in inference. */
static bool statistic(builder *b, shape dims, float start, dnnl_memory_t *out)
{
    variable *kept = &b->parameters[b->parameters_used++];
    if (!b->trains)
        return (*out = kept->value) != NULL;
    return (kept->value = draw(b, dims, start, 0)) && (*out = draw(b, dims, start, 0)) &&
           append_update(b, (tracked){*out, kept->value}, 1 - momentum);
}

/* Uniform values that keep the mean square of a layer's inputs, on `gain` 1. */
static bool weights_of(builder *b, shape dims, float gain, variable *out)
{
    const float inputs = (float)shape_values(&dims) / (float)dims.dims[0];
    return parameter(b, dims, 0, sqrtf(3 * gain / inputs), out);
}

static bool forward(builder *b, const dnnl_exec_arg_t *arguments)
{
    return pipeline_append(b->line, last_desc(b), arguments);
}

static bool backward(builder *b, const dnnl_exec_arg_t *arguments)
{
    return pipeline_prepend(b->net->backward, last_desc(b), arguments);
}

static bool make_workspace(builder *b, dnnl_memory_t *out)
{
    const_dnnl_memory_desc_t desc =
        dnnl_primitive_desc_query_md(last_desc(b), dnnl_query_workspace_md, 0);
    *out = NULL;
    return !b->trains || (*out = pipeline_buffer(b->line, desc));
}

/* Each layer replaces `*x` by its result. */

static bool convolve(builder *b, variable *x, int channels)
{
    static const dnnl_dims_t strides = {1, 1}, padding = {KERNEL / 2, KERNEL / 2};
    const variable in = *x;
    shape dims = shape_of(in.value);
    variable w;
    TRY(weights_of(b, (shape){4, {channels, dims.dims[1], KERNEL, KERNEL}}, 1, &w));
    dims.dims[1] = channels;
    TRY(make_variable(b, dims, x));
    const_dnnl_memory_desc_t src = desc_of(in.value), weights = desc_of(w.value),
                             dst = desc_of(x->value);
    TRY(OK(dnnl_convolution_forward_primitive_desc_create(
            next_desc(b), b->engine, propagation(b), dnnl_convolution_direct, src, weights, NULL,
            dst, strides, NULL, padding, padding, b->attr)) &&
        forward(b, ARGUMENTS({DNNL_ARG_SRC, in.value}, {DNNL_ARG_WEIGHTS, w.value},
                             {DNNL_ARG_DST, x->value})));
    if (!b->trains)
        return true;

    const_dnnl_primitive_desc_t hint = last_desc(b);
    TRY(OK(dnnl_convolution_backward_weights_primitive_desc_create(
            next_desc(b), b->engine, dnnl_convolution_direct, src, weights, NULL, dst, strides,
            NULL, padding, padding, hint, b->attr)) &&
        backward(b, ARGUMENTS({DNNL_ARG_SRC, in.value}, {DNNL_ARG_DIFF_DST, x->gradient},
                              {DNNL_ARG_DIFF_WEIGHTS, w.gradient})));
    return !in.gradient ||
           (OK(dnnl_convolution_backward_data_primitive_desc_create(
                next_desc(b), b->engine, dnnl_convolution_direct, src, weights, dst, strides, NULL,
                padding, padding, hint, b->attr)) &&
            backward(b, ARGUMENTS({DNNL_ARG_DIFF_DST, x->gradient}, {DNNL_ARG_WEIGHTS, w.value},
                                  {DNNL_ARG_DIFF_SRC, in.gradient})));
}

static bool normalize_and_rectify(builder *b, variable *x)
{
    const unsigned flags = dnnl_use_scale | dnnl_use_shift | dnnl_fuse_norm_relu |
                           (b->trains ? 0 : dnnl_use_global_stats);
    const variable in = *x;
    const shape dims = shape_of(in.value), channels = {1, {dims.dims[1]}};
    const_dnnl_memory_desc_t data = desc_of(in.value);
    variable scale, shift;
    dnnl_memory_t mean, variance, workspace;
    TRY(parameter(b, channels, 1, 0, &scale) && parameter(b, channels, 0, 0, &shift) &&
        statistic(b, channels, 0, &mean) && statistic(b, channels, 1, &variance) &&
        make_variable(b, dims, x));
    TRY(OK(dnnl_batch_normalization_forward_primitive_desc_create(
            next_desc(b), b->engine, propagation(b), data, data, epsilon, flags, b->attr)) &&
        make_workspace(b, &workspace) &&
        forward(b, ARGUMENTS({DNNL_ARG_SRC, in.value}, {DNNL_ARG_SCALE, scale.value},
                             {DNNL_ARG_SHIFT, shift.value}, {DNNL_ARG_MEAN, mean},
                             {DNNL_ARG_VARIANCE, variance}, {DNNL_ARG_WORKSPACE, workspace},
                             {DNNL_ARG_DST, x->value})));
    if (!b->trains)
        return true;

    const_dnnl_primitive_desc_t hint = last_desc(b);
    return OK(dnnl_batch_normalization_backward_primitive_desc_create(
               next_desc(b), b->engine, dnnl_backward, data, data, data, epsilon, flags, hint,
               b->attr)) &&
           backward(b, ARGUMENTS({DNNL_ARG_SRC, in.value}, {DNNL_ARG_SCALE, scale.value},
                                 {DNNL_ARG_MEAN, mean}, {DNNL_ARG_VARIANCE, variance},
                                 {DNNL_ARG_WORKSPACE, workspace}, {DNNL_ARG_DIFF_DST, x->gradient},
                                 {DNNL_ARG_DIFF_SCALE, scale.gradient},
                                 {DNNL_ARG_DIFF_SHIFT, shift.gradient},
                                 {DNNL_ARG_DIFF_SRC, in.gradient}));
}

static bool halve(builder *b, variable *x)
{
    static const dnnl_dims_t two = {2, 2}, none = {0};
    const variable in = *x;
    const shape dims = shape_of(in.value);
    dnnl_memory_t workspace;
    TRY(make_variable(
        b, (shape){4, {dims.dims[0], dims.dims[1], dims.dims[2] / 2, dims.dims[3] / 2}}, x));
    const_dnnl_memory_desc_t src = desc_of(in.value), dst = desc_of(x->value);
    TRY(OK(dnnl_pooling_forward_primitive_desc_create(next_desc(b), b->engine, propagation(b),
                                                      dnnl_pooling_max, src, dst, two, two, none,
                                                      none, none, b->attr)) &&
        make_workspace(b, &workspace) &&
        forward(b, ARGUMENTS({DNNL_ARG_SRC, in.value}, {DNNL_ARG_WORKSPACE, workspace},
                             {DNNL_ARG_DST, x->value})));
    if (!b->trains)
        return true;

    const_dnnl_primitive_desc_t hint = last_desc(b);
    return OK(dnnl_pooling_backward_primitive_desc_create(next_desc(b), b->engine, dnnl_pooling_max,
                                                          src, dst, two, two, none, none, none,
                                                          hint, b->attr)) &&
           backward(b, ARGUMENTS({DNNL_ARG_DIFF_DST, x->gradient}, {DNNL_ARG_WORKSPACE, workspace},
                                 {DNNL_ARG_DIFF_SRC, in.gradient}));
}

static bool connect_fully(builder *b, variable *x, int outputs)
{
    const variable in = *x;
    shape dims = shape_of(in.value);
    variable w, bias;
    TRY(make_variable(b, (shape){2, {dims.dims[0], outputs}}, x));
    dims.dims[0] = outputs;
    TRY(weights_of(b, dims, 0.1f, &w) && parameter(b, (shape){1, {outputs}}, 0, 0, &bias));
    const_dnnl_memory_desc_t src = desc_of(in.value), weights = desc_of(w.value),
                             vector = desc_of(bias.value), dst = desc_of(x->value);
    TRY(OK(dnnl_inner_product_forward_primitive_desc_create(next_desc(b), b->engine, propagation(b),
                                                            src, weights, vector, dst, b->attr)) &&
        forward(b, ARGUMENTS({DNNL_ARG_SRC, in.value}, {DNNL_ARG_WEIGHTS, w.value},
                             {DNNL_ARG_BIAS, bias.value}, {DNNL_ARG_DST, x->value})));
    if (!b->trains)
        return true;

    const_dnnl_primitive_desc_t hint = last_desc(b);
    return OK(dnnl_inner_product_backward_weights_primitive_desc_create(
               next_desc(b), b->engine, src, weights, vector, dst, hint, b->attr)) &&
           backward(b, ARGUMENTS({DNNL_ARG_SRC, in.value}, {DNNL_ARG_DIFF_DST, x->gradient},
                                 {DNNL_ARG_DIFF_WEIGHTS, w.gradient},
                                 {DNNL_ARG_DIFF_BIAS, bias.gradient})) &&
           OK(dnnl_inner_product_backward_data_primitive_desc_create(
               next_desc(b), b->engine, src, weights, dst, hint, b->attr)) &&
           backward(b, ARGUMENTS({DNNL_ARG_DIFF_DST, x->gradient}, {DNNL_ARG_WEIGHTS, w.value},
                                 {DNNL_ARG_DIFF_SRC, in.gradient}));
}

static bool log_softmax(builder *b, variable *x)
{
    const variable in = *x;
    const_dnnl_memory_desc_t data = desc_of(in.value);
    TRY(make_variable(b, shape_of(in.value), x) &&
        OK(dnnl_softmax_forward_primitive_desc_create(next_desc(b), b->engine, propagation(b),
                                                      dnnl_softmax_log, data, data, 1, b->attr)) &&
        forward(b, ARGUMENTS({DNNL_ARG_SRC, in.value}, {DNNL_ARG_DST, x->value})));
    if (!b->trains)
        return true;

    const_dnnl_primitive_desc_t hint = last_desc(b);
    return OK(dnnl_softmax_backward_primitive_desc_create(next_desc(b), b->engine, dnnl_softmax_log,
                                                          data, data, data, 1, hint, b->attr)) &&
           backward(b, ARGUMENTS({DNNL_ARG_DST, x->value}, {DNNL_ARG_DIFF_DST, x->gradient},
                                 {DNNL_ARG_DIFF_SRC, in.gradient}));
}

static bool build_layers(builder *b, pipeline *line, variable *x)
{
    b->line = line;
    b->trains = line == b->net->forward;
    b->parameters_used = 0;
    *x = (variable){b->net->images};
    for (int i = 0; i < COUNT(block_channels); i++)
        TRY(convolve(b, x, block_channels[i]) && halve(b, x) && normalize_and_rectify(b, x));
    return connect_fully(b, x, CLASSES) && log_softmax(b, x) && pipeline_finish(line);
}

static bool build(builder *b, int batch)
{
    network *net = b->net;
    variable scores, predictions;
    TRY((b->line = net->forward = pipeline_create(b->engine)) &&
        (net->backward = pipeline_create(b->engine)) &&
        (net->update = pipeline_create(b->engine)) &&
        (net->inference = pipeline_create(b->engine)) &&
        (b->attr = pipeline_attributes(b->line, false, false)));
    const_dnnl_memory_desc_t images = describe(b, (shape){4, {batch, 1, SIDE, SIDE}});
    TRY(images && (net->images = pipeline_buffer(b->line, images)) &&
        (net->step_size = draw(b, (shape){1, {1}}, 0, 0)) &&
        build_layers(b, net->forward, &scores) && build_layers(b, net->inference, &predictions));
    net->scores = scores.value;
    net->score_gradients = scores.gradient;
    net->predictions = predictions.value;
    return pipeline_finish(net->backward) && pipeline_finish(net->update);
}

bool network_create(network *out, dnnl_engine_t engine, int batch, int ranks, uint32_t seed)
{
    *out = (network){0};
    builder b = {out, engine, ranks, {1, seed & 0xffff, seed >> 16}};
    const bool built = build(&b, batch);
    for (int i = 0; i < b.desc_count; i++)
        dnnl_primitive_desc_destroy(b.descs[i]);
    return built;
}

void network_destroy(network *net)
{
    pipeline_destroy(net->inference);
    pipeline_destroy(net->update);
    pipeline_destroy(net->backward);
    pipeline_destroy(net->forward);
}
