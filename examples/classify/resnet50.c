#include "classify/resnet50.h"

#include "classify/weights.h"
#include "common/failure.h"
#include "common/pipeline.h"

#include <stdio.h>
#include <stdlib.h>

/* A block adds its result into its input where that lies, so the whole network needs two buffers
 * for the trunk, which swap when its shape changes, and two for the narrow inside of a block. */
enum { INPUT, TRUNK_A, TRUNK_B, NARROW_A, NARROW_B, LOGITS, PROBABILITIES };

enum { STEM_CHANNELS = 64, EXPANSION = 4 };

/* A ReLU halves the mean square, which a gain of 2 restores. Residuals are kept small, so that the
 * sum of sixteen stays far from the limits of f16. */
#define GAIN_BEFORE_RELU 2.0f
#define GAIN_OF_RESIDUAL 0.1f

struct resnet50 {
    pipeline *line;
    dnnl_memory_t input, logits, probabilities;
};

typedef struct {
    pipeline *line;
    dnnl_engine_t engine;
    dnnl_data_type_t type;
    weight_source source;
    char scope[64];             /* the start of the present layers' names in the checkpoint */
    dnnl_primitive_desc_t desc; /* of the layer being built */
} builder;

typedef struct {
    const char *name;
    int channels, kernel, stride;
    bool relu;
    int slot; /* of the result, unless it is added into `sum` */
    dnnl_memory_t sum;
} convolution;

typedef bool weight_loader(weight_source *, const layer_weights *, float *weights, float *bias);

/* Where the next layer's primitive descriptor goes. */
static dnnl_primitive_desc_t *next_desc(builder *b)
{
    dnnl_primitive_desc_destroy(b->desc);
    b->desc = NULL;
    return &b->desc;
}

/* The layout that the library chose for an argument of the present layer. */
static const_dnnl_memory_desc_t chosen(const builder *b, int argument)
{
    return dnnl_primitive_desc_query_md(b->desc, dnnl_query_exec_arg_md, argument);
}

static const_dnnl_memory_desc_t any_layout(builder *b, const shape *dims)
{
    return pipeline_describe(b->line, dims, b->type, dnnl_format_tag_any);
}

static const_dnnl_memory_desc_t bias_desc(builder *b, int outputs)
{
    return pipeline_describe(b->line, &(shape){1, {outputs}}, dnnl_f32, dnnl_a);
}

/* Appends the present layer, with its weights in the layout that it chose. */
static bool append_weighted(builder *b, weight_loader *load, const layer_weights *layer,
                            dnnl_memory_t source, dnnl_memory_t result)
{
    const size_t count = shape_values(&layer->shape);
    float *values = allocate(count + layer->shape.dims[0], sizeof *values);
    dnnl_memory_t weights = NULL, bias = NULL;
    if (values && load(&b->source, layer, values, values + count))
        weights = pipeline_constant(b->line, chosen(b, DNNL_ARG_WEIGHTS), values);
    if (weights)
        bias = pipeline_constant(b->line, chosen(b, DNNL_ARG_BIAS), values + count);
    free(values);

    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_SRC, source},
                                         {DNNL_ARG_WEIGHTS, weights},
                                         {DNNL_ARG_BIAS, bias},
                                         {DNNL_ARG_DST, result},
                                         {0}};
    return bias && pipeline_append(b->line, b->desc, arguments);
}

/* Appends the present layer, which has no weights, and replaces `*x` by its result. */
static bool append_unary(builder *b, dnnl_memory_t *x, int slot)
{
    dnnl_memory_t source = *x;
    *x = pipeline_tensor(b->line, chosen(b, DNNL_ARG_DST), slot);
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_SRC, source}, {DNNL_ARG_DST, *x}, {0}};
    return *x && pipeline_append(b->line, b->desc, arguments);
}

/* Makes the present layer a convolution that pads by half its kernel. */
static bool describe_convolution(builder *b, const convolution *layer, const shape *in,
                                 const_dnnl_memory_desc_t source)
{
    const dnnl_dim_t side = (in->dims[2] - 1) / layer->stride + 1;
    const shape out = {4, {in->dims[0], layer->channels, side, side}};
    const shape kernel = {4, {layer->channels, in->dims[1], layer->kernel, layer->kernel}};
    const dnnl_dims_t strides = {layer->stride, layer->stride};
    const dnnl_dims_t padding = {layer->kernel / 2, layer->kernel / 2};

    const_dnnl_memory_desc_t weights = any_layout(b, &kernel), bias = bias_desc(b, layer->channels);
    const_dnnl_memory_desc_t result = layer->sum ? desc_of(layer->sum) : any_layout(b, &out);
    const_dnnl_primitive_attr_t fused =
        pipeline_attributes(b->line, layer->sum != NULL, layer->relu);
    return source && weights && bias && result && fused &&
           OK(dnnl_convolution_forward_primitive_desc_create(
               next_desc(b), b->engine, dnnl_forward_inference, dnnl_convolution_direct, source,
               weights, bias, result, strides, NULL, padding, padding, fused));
}

/* Appends the convolution just described, and replaces `*x` by its result. */
static bool append_convolution(builder *b, const convolution *layer, dnnl_memory_t *x)
{
    char name[96];
    snprintf(name, sizeof name, "%s.%s", b->scope, layer->name);
    const layer_weights weights = {
        .name = name,
        .shape = {4, {layer->channels, shape_of(*x).dims[1], layer->kernel, layer->kernel}},
        .gain = layer->sum    ? GAIN_OF_RESIDUAL
                : layer->relu ? GAIN_BEFORE_RELU
                              : 1,
    };
    dnnl_memory_t source = *x;
    *x = layer->sum ? layer->sum : pipeline_tensor(b->line, chosen(b, DNNL_ARG_DST), layer->slot);
    return *x && append_weighted(b, weights_of_convolution, &weights, source, *x);
}

static bool convolve(builder *b, dnnl_memory_t *x, convolution layer)
{
    const shape in = shape_of(*x);
    return describe_convolution(b, &layer, &in, desc_of(*x)) && append_convolution(b, &layer, x);
}

static bool pool(builder *b, dnnl_memory_t *x, dnnl_alg_kind_t algorithm, dnnl_dim_t window,
                 int stride, int pad, int slot)
{
    shape out = shape_of(*x);
    out.dims[2] = out.dims[3] = (out.dims[2] + 2 * pad - window) / stride + 1;
    const dnnl_dims_t kernel = {window, window}, strides = {stride, stride};
    const dnnl_dims_t padding = {pad, pad}, dilation = {0};

    const_dnnl_memory_desc_t result = any_layout(b, &out);
    const_dnnl_primitive_attr_t plain = pipeline_attributes(b->line, false, false);
    return result && plain &&
           OK(dnnl_pooling_forward_primitive_desc_create(
               next_desc(b), b->engine, dnnl_forward_inference, algorithm, desc_of(*x), result,
               strides, kernel, dilation, padding, padding, plain)) &&
           append_unary(b, x, slot);
}

/* The first convolution chooses the layout of the input. Each later layer takes what it is given.
 */
static bool add_stem(builder *b, int batch, dnnl_memory_t *input, dnnl_memory_t *x)
{
    const shape images = {4, {batch, 3, RESNET50_SIDE, RESNET50_SIDE}};
    const convolution stem = {"embedder", STEM_CHANNELS, 7, 2, .relu = true, .slot = TRUNK_A};
    snprintf(b->scope, sizeof b->scope, "resnet.embedder");
    TRY(describe_convolution(b, &stem, &images, any_layout(b, &images)));
    *x = *input = pipeline_tensor(b->line, chosen(b, DNNL_ARG_SRC), INPUT);
    return *x && append_convolution(b, &stem, x) && pool(b, x, dnnl_pooling_max, 3, 2, 1, TRUNK_B);
}

/* A bottleneck block. If it changes the trunk's shape, the new trunk goes to `slot`. */
static bool add_block(builder *b, dnnl_memory_t *x, int narrow, int stride, int slot)
{
    const int wide = EXPANSION * narrow;
    dnnl_memory_t trunk = *x;
    if (shape_of(trunk).dims[1] != wide)
        TRY(convolve(b, &trunk, (convolution){"shortcut", wide, 1, stride, .slot = slot}));
    return convolve(b, x, (convolution){"layer.0", narrow, 1, 1, .relu = true, .slot = NARROW_A}) &&
           convolve(b, x,
                    (convolution){"layer.1", narrow, 3, stride, .relu = true, .slot = NARROW_B}) &&
           convolve(b, x, (convolution){"layer.2", wide, 1, 1, .relu = true, .sum = trunk});
}

static bool add_stages(builder *b, dnnl_memory_t *x)
{
    static const int blocks[] = {3, 4, 6, 3};
    for (int stage = 0; stage < COUNT(blocks); stage++)
        for (int block = 0; block < blocks[stage]; block++) {
            snprintf(b->scope, sizeof b->scope, "resnet.encoder.stages.%d.layers.%d", stage, block);
            const int stride = stage > 0 && block == 0 ? 2 : 1;
            TRY(add_block(b, x, STEM_CHANNELS << stage, stride, stage % 2 ? TRUNK_B : TRUNK_A));
        }
    return true;
}

/* Averages each channel over the picture, and weighs the averages into f32 logits. */
static bool add_classifier(builder *b, dnnl_memory_t x, dnnl_memory_t *logits)
{
    const shape in = shape_of(x), out = {2, {in.dims[0], RESNET50_CLASSES}};
    TRY(pool(b, &x, dnnl_pooling_avg_exclude_padding, in.dims[2], 1, 0, NARROW_A));

    const layer_weights layer = {
        "classifier.1", {4, {RESNET50_CLASSES, in.dims[1], 1, 1}}, .gain = 1};
    const_dnnl_memory_desc_t weights = any_layout(b, &layer.shape);
    const_dnnl_memory_desc_t bias = bias_desc(b, RESNET50_CLASSES);
    const_dnnl_memory_desc_t result = pipeline_describe(b->line, &out, dnnl_f32, dnnl_ab);
    const_dnnl_primitive_attr_t plain = pipeline_attributes(b->line, false, false);
    TRY(weights && bias && result && plain &&
        OK(dnnl_inner_product_forward_primitive_desc_create(next_desc(b), b->engine,
                                                            dnnl_forward_inference, desc_of(x),
                                                            weights, bias, result, plain)));
    *logits = pipeline_tensor(b->line, result, LOGITS);
    return *logits && append_weighted(b, weights_of_classifier, &layer, x, *logits);
}

static bool add_softmax(builder *b, dnnl_memory_t logits, dnnl_memory_t *probabilities)
{
    const_dnnl_primitive_attr_t plain = pipeline_attributes(b->line, false, false);
    *probabilities = logits;
    return plain &&
           OK(dnnl_softmax_forward_primitive_desc_create(
               next_desc(b), b->engine, dnnl_forward_inference, dnnl_softmax_accurate,
               desc_of(logits), desc_of(logits), 1, plain)) &&
           append_unary(b, probabilities, PROBABILITIES);
}

static bool build(resnet50 *network, builder *b, int batch, const char *weights_path)
{
    if (batch < 1 || batch > RESNET50_MAX_BATCH)
        return FAIL("the batch is %d, not between 1 and %d", batch, RESNET50_MAX_BATCH);
    if (b->type != dnnl_f32 && b->type != dnnl_f16 && b->type != dnnl_bf16)
        return FAIL("the data type %d is not f32, f16 or bf16", b->type);
    if (weights_path) {
        b->source.checkpoint = safetensors_open(weights_path);
        TRY(b->source.checkpoint);
    }
    b->line = network->line = pipeline_create(b->engine);

    dnnl_memory_t x;
    return b->line && add_stem(b, batch, &network->input, &x) && add_stages(b, &x) &&
           add_classifier(b, x, &network->logits) &&
           add_softmax(b, network->logits, &network->probabilities) && pipeline_finish(b->line);
}

resnet50 *resnet50_create(dnnl_engine_t engine, int batch, dnnl_data_type_t type,
                          const char *weights_path, uint64_t seed)
{
    resnet50 *network = allocate(1, sizeof *network);
    builder b = {.engine = engine, .type = type, .source.random_state = seed};
    const bool built = network && build(network, &b, batch, weights_path);
    dnnl_primitive_desc_destroy(b.desc);
    safetensors_close(b.source.checkpoint);
    if (built)
        return network;
    resnet50_destroy(network);
    return NULL;
}

bool resnet50_set_input(resnet50 *network, dnnl_stream_t stream, const float *images)
{
    return pipeline_write(network->line, stream, network->input, images);
}

bool resnet50_run(const resnet50 *network, dnnl_stream_t stream)
{
    return pipeline_run(network->line, stream);
}

bool resnet50_read_logits(const resnet50 *network, dnnl_stream_t stream, float *logits)
{
    return pipeline_read(network->line, stream, network->logits, logits);
}

bool resnet50_read_probabilities(const resnet50 *network, dnnl_stream_t stream,
                                 float *probabilities)
{
    return pipeline_read(network->line, stream, network->probabilities, probabilities);
}

size_t resnet50_device_bytes(const resnet50 *network)
{
    return pipeline_bytes(network->line);
}

void resnet50_destroy(resnet50 *network)
{
    if (network)
        pipeline_destroy(network->line);
    free(network);
}

const char *resnet50_last_error(void)
{
    return failure_message();
}
