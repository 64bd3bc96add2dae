#include "support/family.h"

#include <string.h>

typedef struct {
    bool transposed; /* a deconvolution, whose source has the `dst_lengths` */
    bool grouped;    /* the weights have a group axis, even if its length is 1 */
    int64_t batch, groups;
    int64_t inputs, outputs; /* channels in each group */
    int64_t src_lengths[MAX_SPATIAL], dst_lengths[MAX_SPATIAL];
} convolution_size;

static void add_tensors(problem *p, generator *d, product_types types, const convolution_size *size)
{
    const int rank = 2 + p->window.rank;
    dnnl_dims_t src = {size->batch, size->groups * size->inputs};
    dnnl_dims_t dst = {size->batch, size->groups * size->outputs};
    dnnl_dims_t weights = {size->groups, size->outputs, size->inputs};
    memcpy((size->transposed ? dst : src) + 2, size->src_lengths, sizeof size->src_lengths);
    memcpy((size->transposed ? src : dst) + 2, size->dst_lengths, sizeof size->dst_lengths);
    memcpy(weights + 3, p->window.kernel, sizeof size->src_lengths);

    p->propagation = ONE_OF(&d->form, dnnl_forward_inference, dnnl_forward_training);
    p->algorithm = size->transposed ? dnnl_deconvolution_direct : dnnl_convolution_direct;
    add_operand(p, DNNL_ARG_SRC, types.src, rank, src);
    add_operand(p, DNNL_ARG_WEIGHTS, types.weights, rank + size->grouped, weights + !size->grouped);
    add_operand(p, DNNL_ARG_DST, types.dst, rank, dst);
    if (types.bias)
        add_operand(p, DNNL_ARG_BIAS, types.bias, 1, dst + 1);
    draw_quantization(p, d, size->grouped ? 3 : 1);
}

static bool is_transposed(const problem *p)
{
    return p->family == &deconvolution_family || p->family == &deconvolution_backward_family;
}

static void make_pointwise(sliding_window *w, convolution_size *size)
{
    for (int axis = 0; axis < w->rank; axis++) {
        w->kernel[axis] = 1;
        w->pad_before[axis] = w->pad_after[axis] = 0;
        size->dst_lengths[axis] = window_positions(w, axis, size->src_lengths[axis]);
    }
}

static void draw(problem *p, generator *d)
{
    const product_types types = draw_product_types(p, d, draw_product_src_type(d));
    convolution_size size = {is_transposed(p), .grouped = d->turn % 4 >= 2};
    draw_window(d, &p->window, size.src_lengths, size.dst_lengths);
    if (d->turn % 5 == 4)
        make_pointwise(&p->window, &size);
    size.batch = rng_percent(&d->size, 3) ? 0 : draw_length(d, 3);
    if (d->turn % 4 == 3) {
        size.groups = draw_length(d, 40);
        size.inputs = 1;
        size.outputs = ONE_OF(&d->form, 1, 1, 1, 2);
    } else {
        size.groups = size.grouped ? draw_length(d, 4) : 1;
        size.inputs = draw_length(d, size.grouped ? 12 : 36);
        size.outputs = draw_length(d, size.grouped ? 18 : 70);
    }
    add_tensors(p, d, types, &size);
    if (rng_percent(&d->form, 15) && !size.transposed)
        p->algorithm = dnnl_convolution_auto;
    for (operand *o = p->operands; o < p->operands + p->operand_count; o++)
        if (!(o->key & DNNL_ARG_ATTR_SCALES))
            draw_layout_or_any(d, o);
    draw_post_ops(p, d, UP_TO_PRELU);
}

/* The layers of real networks. `inputs` is 0 where it is drawn. */
static const struct {
    int rank, kernel, stride, dilation, padding, inputs;
    bool grouped;
} layers[] = {
    {2, 3, 1, 0, 1},          {2, 1, 1, 0, 0}, {2, 3, 2, 0, 1},          {2, 7, 2, 0, 3, 3},
    {2, 1, 2, 0, 0},          {2, 3, 1, 0, 0}, {2, 3, 1, 0, 1, 0, true}, {2, 16, 16, 0, 0, 3},
    {2, 3, 1, 1, 2},          {1, 3, 2, 0, 1}, {2, 3, 1, 0, 1},          {3, 3, 1, 0, 1},
    {2, 3, 2, 0, 1, 1, true}, {2, 5, 1, 0, 2}, {2, 1, 1, 0, 0},
};

static double products(const problem *p, const convolution_size *size)
{
    double count = size->batch * size->groups * size->inputs * size->outputs;
    for (int axis = 0; axis < p->window.rank; axis++)
        count *= p->window.kernel[axis] * size->dst_lengths[axis];
    return count;
}

static void draw_tiled_channels(generator *d, convolution_size *size, int64_t fixed_inputs)
{
    const int64_t odd = rng_percent(&d->form, 10) ? 3 : 0;
    size->groups = 1;
    size->inputs = ONE_OF(&d->size, 8, 16, 24, 32, 64, 64, 72, 128, 136, 256, 520) + odd;
    size->outputs = ONE_OF(&d->size, 8, 24, 64, 64, 72, 120, 128, 136, 256, 264) + odd;
    if (size->grouped) {
        size->groups = ONE_OF(&d->size, 2, 3, 8);
        size->inputs = ONE_OF(&d->size, 4, 8, 16, 32, 64);
        size->outputs = ONE_OF(&d->size, size->inputs, size->inputs, 72);
    }
    if (fixed_inputs)
        size->inputs = fixed_inputs;
    if (fixed_inputs == 1) {
        size->groups *= 24;
        size->outputs = 1;
    }
}

static void draw_tiled(problem *p, generator *d)
{
    const product_types types = draw_product_types(p, d, draw_matrix_unit_type(d));
    const __typeof__(*layers) *layer = &layers[d->turn % LENGTH(layers)];
    convolution_size size = {.grouped = layer->grouped, .batch = draw_length(d, 9)};
    draw_tiled_channels(d, &size, layer->inputs);

    sliding_window *w = &p->window;
    w->rank = layer->rank;
    int64_t pixels = 1;
    for (int axis = 0; axis < w->rank; axis++) {
        w->kernel[axis] = layer->kernel;
        w->strides[axis] = layer->stride;
        w->dilations[axis] = layer->dilation;
        w->pad_before[axis] = w->pad_after[axis] = layer->padding;
        if (layer->padding && rng_percent(&d->size, 15))
            w->pad_before[axis]--;
        const int64_t positions = w->rank == 1   ? draw_length(d, 300)
                                  : w->rank == 2 ? ONE_OF(&d->size, 1, 4, 7, 8, 13, 14, 16, 28)
                                                 : draw_length(d, 6);
        size.src_lengths[axis] = (positions - 1) * layer->stride + layer->kernel - layer->padding +
                                 rng_between(&d->size, 0, layer->stride - 1) + layer->dilation;
        pixels *= size.dst_lengths[axis] = window_positions(w, axis, size.src_lengths[axis]);
    }
    if (rng_percent(&d->size, 12) && !size.grouped && layer->kernel < 16) {
        /* More tiles than a GPU holds at once. */
        size.batch = 128 * 305 / pixels + 1;
        size.inputs = layer->inputs ? layer->inputs : layer->kernel == 1 ? 144 : 32;
        size.outputs = 64;
    }
    /* Small enough for the reference to be quick. */
    while (products(p, &size) > 6e8 && size.outputs > 16)
        size.outputs = (size.outputs / 2 + 7) / 8 * 8;
    while (products(p, &size) > 6e8 && size.batch > 1)
        size.batch /= 2;

    add_tensors(p, d, types, &size);
    d->usual_layout = CHANNELS_LAST;
    d->unusual_percent = 0;
    draw_layout_or_any(d, problem_operand(p, DNNL_ARG_SRC));
    lay_out(d, problem_operand(p, DNNL_ARG_DST), CHANNELS_LAST);
    operand *weights = problem_operand(p, DNNL_ARG_WEIGHTS);
    if (rng_percent(&d->form, 50))
        weights->layout.tag = dnnl_format_tag_any;
    else if (size.grouped)
        weights->layout.tag = dnnl_gohwi;
    else
        lay_out(d, weights, CHANNELS_LAST);
    draw_network_post_ops(p, d);
}

/* With channels last, and mostly the square windows of real networks. */
static void draw_depthwise(problem *p, generator *d)
{
    const dnnl_data_type_t type =
        ONE_OF(&d->form, dnnl_f16, dnnl_f16, dnnl_bf16, dnnl_f32, dnnl_f32, dnnl_u8);
    const product_types types = draw_product_types(p, d, type);
    convolution_size size = {.grouped = true, .inputs = 1, .outputs = 1};
    sliding_window *w = &p->window;
    draw_window(d, w, size.src_lengths, size.dst_lengths);
    if (d->turn % 3 || w->rank == 3) {
        const int64_t kernel = ONE_OF(&d->form, 3, 3, 4, 5, 7), stride = ONE_OF(&d->form, 1, 1, 2);
        const int64_t gap = ONE_OF(&d->form, 0, 0, 0, 1), padding = kernel / 2 * (gap + 1);
        *w = (sliding_window){2,          {kernel, kernel},   {stride, stride},
                              {gap, gap}, {padding, padding}, {padding, padding}};
        for (int axis = 0; axis < 2; axis++) {
            size.src_lengths[axis] = draw_length(d, 30);
            size.dst_lengths[axis] = window_positions(w, axis, size.src_lengths[axis]);
        }
        size.src_lengths[2] = size.dst_lengths[2] = 0;
    }
    size.batch = draw_length(d, 5);
    size.groups = ONE_OF(&d->form, 1, 2, 8, 8) * (1 + draw_length(d, 20));
    add_tensors(p, d, types, &size);
    lay_out(d, problem_operand(p, DNNL_ARG_SRC), CHANNELS_LAST);
    lay_out(d, problem_operand(p, DNNL_ARG_DST), CHANNELS_LAST);
    if (rng_percent(&d->form, 70))
        problem_operand(p, DNNL_ARG_WEIGHTS)->layout.tag = dnnl_format_tag_any;
    d->usual_layout = CHANNELS_LAST;
    draw_network_post_ops(p, d);
}

static accuracy bound(const problem *p)
{
    return accuracy_of_products(p, operand_elements(problem_operand(p, DNNL_ARG_WEIGHTS)) /
                                       problem_operand(p, DNNL_ARG_DST)->dims[1]);
}

const family convolution_family = {"convolution", draw, dnnl_convolution, bound};
const family tiled_convolution_family = {"tiled_convolution", draw_tiled, dnnl_convolution, bound,
                                         true};
const family depthwise_family = {"depthwise", draw_depthwise, dnnl_convolution, bound};
const family deconvolution_family = {"deconvolution", draw, dnnl_deconvolution, bound};

static void draw_backward(problem *p, generator *d)
{
    draw_as(p->family->needs_matrix_units             ? &tiled_convolution_family
            : p->family == &depthwise_backward_family ? &depthwise_family
            : is_transposed(p)                        ? &deconvolution_family
                                                      : &convolution_family,
            p, d);
    draw_layer_gradient(p, d);
}

const family convolution_backward_family = {"convolution_backward", draw_backward, dnnl_convolution,
                                            accuracy_of_layer_gradients};
const family tiled_convolution_backward_family = {"tiled_convolution_backward", draw_backward,
                                                  dnnl_convolution, accuracy_of_layer_gradients,
                                                  true};
const family depthwise_backward_family = {"depthwise_backward", draw_backward, dnnl_convolution,
                                          accuracy_of_layer_gradients};
const family deconvolution_backward_family = {"deconvolution_backward", draw_backward,
                                              dnnl_deconvolution, accuracy_of_layer_gradients};
