/* Gradients that ONNX lacks, and that have kernels of their own. */
#include "core/integers.h"
#include "graph/onnx/operators/attention.h"
#include "graph/onnx/operators/window.h"
#include "graph/terms/primitives.h"

#include <math.h>

/* From the gradient of a Conv's result, and its two operands, to the gradients of those. The
 * padding after each axis is whatever gives the result's shape. */
static void convolution_gradients(call *c)
{
    term *dy = c->in[0], *images = c->in[1], *weights = c->in[2];
    window_axis window[MAX_SPATIAL_RANK];
    const int64_t groups = read_convolution(c, images, weights, window);
    require_rank(dy, "the gradient", images->shape.rank, images->shape.rank);
    for (int i = 0; i < images->shape.rank - 2; i++) {
        window_axis *w = &window[i];
        const int64_t extra = window_positions(c->graph, w, dim(images, 2 + i)) - dim(dy, 2 + i);
        w->after -= extra > 0 ? capped_product(extra, w->stride) : 0;
    }
    c->out[0] = term_image_gradient(dy, weights, &images->shape, groups, window);
    c->out[1] = term_weight_gradient(dy, images, &weights->shape, groups, window);
}

/* The padding after each axis grows by a stride if `results` has a last, partial position. */
static void read_pooling(const call *c, const term *images, const term *results,
                         window_axis *window)
{
    read_window(c, images, NULL, window);
    require_rank(results, "the result", images->shape.rank, images->shape.rank);
    for (int i = 0; i < images->shape.rank - 2; i++) {
        window_axis *w = &window[i];
        if (dim(results, 2 + i) > window_positions(c->graph, w, dim(images, 2 + i)))
            w->after += w->stride;
    }
}

static const term *of_given_shape(const call *c)
{
    return term_fill(c->graph, anydnn_f32, shape_from(c, integers_of(c, "", 1)), 0);
}

/* From a MaxPool's input and the shape of its result, to the number of the tap that each takes. */
static void winning_taps(call *c)
{
    window_axis window[MAX_SPATIAL_RANK];
    read_pooling(c, c->in[0], of_given_shape(c), window);
    c->out[0] = term_round_to(term_pool(POOL_ARGMAX, c->in[0], window), output_type(c, 0));
}

/* From the gradient of a pooling's result, and the shape of its input. Each element goes to the
 * tap that input 2 numbers, or without that, is shared among all taps. */
static void pooling_gradient(call *c)
{
    term *dy = c->in[0], *taps = c->in[2] ? term_broadcast(c->in[2], dy->shape) : NULL;
    const term *images = of_given_shape(c);
    window_axis window[MAX_SPATIAL_RANK];
    read_pooling(c, images, dy, window);
    c->out[0] = term_pool_gradient(taps ? POOL_MAX : POOL_MEAN, dy, taps, &images->shape, window);
}

/* Inputs 0 to 3 are the queries, keys, values and additive mask of Attention, with 4 axes. */
static attention_inputs read_attention(const call *c)
{
    for (int i = 0; i < 3; i++)
        require_rank(c->in[i], "a tensor of heads", 4, 4);
    attention_inputs a = {c->in[0],
                          c->in[1],
                          c->in[2],
                          c->in[3],
                          .scale = real_attribute(c, "scale", 1 / sqrt((double)dim(c->in[0], 3))),
                          -1,
                          integer_attribute(c, "is_causal", 0) ? 0 : -1};
    align_window(&a, 0);
    return a;
}

/* Also gives the logsumexp of each query's scores, [batch, head, query, 1]. */
static void attention_for_training(call *c)
{
    const attention_inputs a = read_attention(c);
    c->out[0] = term_attention(a);
    if (c->out[0]->kind == TERM_ATTENTION) {
        c->out[1] = attention_logsumexp(c->out[0], 0);
        return;
    }
    term *scores = attention_masked(&a, attention_scores(&a));
    term *peak = term_reduce(REDUCE_MAX, scores, 1 << 3);
    term *sum = term_reduce(REDUCE_SUM, term_unary(IR_exp, term_sub(scores, peak)), 1 << 3);
    c->out[1] = term_select(term_is(IR_ne, peak, -INFINITY),
                            term_add(peak, term_unary(IR_log, sum)), term_number(peak, 0));
}

/* The later inputs are both outputs of that, and the gradient of the first. */
static void attention_gradients(call *c)
{
    const attention_inputs a = read_attention(c);
    const shape result = term_attention(a)->shape;
    const shape each_query = SHAPE(result.dims[0], result.dims[1], result.dims[2], 1);
    term *dy = term_cast(term_broadcast(c->in[6], result), a.queries->type);
    term *delta = term_reduce(
        REDUCE_SUM, term_mul(term_widen(dy), term_widen(term_broadcast(c->in[4], result))), 1 << 3);
    term *logsumexp = term_reshape(c->in[5], each_query);
    for (int i = 0; i < 3; i++)
        c->out[i] = attention_gradient(a, ATTENTION_QUERY_GRADIENT + i, dy, logsumexp, delta);
}

const onnx_operator gradient_operators[] = {
    {"ConvGradients", 1, "FFF", 2, "dilations group pads strides", convolution_gradients, 0,
     check_spatial_rank},
    {"WinningTaps", 1, "FI", 1, "dilations kernel_shape pads strides", winning_taps, 0,
     check_spatial_rank},
    {"PoolGradient", 1, "FIw", 1, "dilations kernel_shape pads strides", pooling_gradient, 0,
     check_spatial_rank},
    {"TrainingAttention", 1, "FFFf", 2, "is_causal scale", attention_for_training},
    {"AttentionGradients", 1, "FFFfFFF", 3, "is_causal scale", attention_gradients},
    {0},
};
