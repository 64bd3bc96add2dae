/* A transposed convolution is the gradient of a plain one, so three computations serve six ops. */
#include "graph/onednn/call.h"
#include "graph/terms/primitives.h"

#include <strings.h>

enum { PLAIN, TRANSPOSED };

/* The order that takes weights to the plain convolution's [outputs, inputs / groups, tap...]. */
static void order_weights(const op_call *c, int rank, int order[MAX_AXES])
{
    const op_attribute *a = op_find_attribute(c->op, ATTR(weights_format));
    const char *format = a ? a->values : c->variant == PLAIN ? "XIO" : "XOI";
    const bool taps_lead = format[0] == 'X';
    const int swaps = format[taps_lead] != (c->variant == PLAIN ? 'O' : 'I');
    for (int axis = 0; axis < rank; axis++)
        order[axis] = ((axis < 2 ? axis ^ swaps : axis) + (taps_lead ? rank - 2 : 0)) % rank;
}

static term *plain_weights(const op_call *c, term *weights, const term *images)
{
    expect_rank(images, "an image", 3, 2 + MAX_SPATIAL_RANK);
    expect_rank(weights, "the weight tensor", images->shape.rank, images->shape.rank);
    int order[MAX_AXES] = {0};
    order_weights(c, weights->shape.rank, order);
    return term_transpose(weights, order);
}

static int64_t groups_of(const op_call *c, const term *weights)
{
    const int64_t groups = attr_integer(c->op, ATTR(groups), 1);
    if (groups < 1 || groups > INT32_MAX || dim(weights, 0) % groups || dim(weights, 1) > INT32_MAX)
        refuse(c->graph, "weights of %s do not make %" PRId64 " groups",
               shape_print(&weights->shape).text, groups);
    return groups;
}

static int64_t output_padding(const op_call *c, int axis)
{
    const int64_t padding = attr_list(c, ATTR(output_padding)).dims[axis];
    if (padding < 0 || padding > INT32_MAX)
        refuse(c->graph, "output_padding cannot hold %" PRId64, padding);
    return padding;
}

static void read_convolution_window(const op_call *c, const shape *images, const term *weights,
                                    window_axis *window)
{
    if (images->rank != weights->shape.rank ||
        images->dims[1] != dim(weights, 1) * groups_of(c, weights))
        refuse(c->graph, "weights of %s do not fit images of %s, both with their channels first",
               shape_print(&weights->shape).text, shape_print(images).text);
    read_sliding(c, images, weights->shape.dims + 2, window);
    /* Less than a stride of it adds no position. */
    for (int i = 0; i < images->rank - 2; i++)
        if (output_padding(c, i) >= window[i].stride)
            window[i].after -= output_padding(c, i);
}

static void give_images(op_call *c, term *y)
{
    c->out[0] = from_channels_first(c, c->in[2] ? term_add(y, term_per_axis(c->in[2], y, 1)) : y);
}

static void convolve(op_call *c)
{
    term *x = to_channels_first(c, c->in[0]), *weights = plain_weights(c, c->in[1], x);
    window_axis window[MAX_SPATIAL_RANK];
    read_convolution_window(c, &x->shape, weights, window);
    give_images(c, term_convolution(x, weights, groups_of(c, weights), window));
}

/* The shape of the images whose convolution has the shape of `y`. */
static shape shape_before(const op_call *c, const term *y, const term *weights)
{
    if (logical_has_shape(c->result) || attr_list(c, ATTR(dst_shape)).rank)
        return shape_channels_first(c, shape_wanted(c, ATTR(dst_shape)));
    const op_attribute *padding = op_find_attribute(c->op, ATTR(auto_pad));
    const bool keeps_size = padding && strncasecmp(padding->values, "same", 4) == 0;
    window_axis window[MAX_SPATIAL_RANK];
    read_sliding(c, &y->shape, weights->shape.dims + 2, window);
    shape s = y->shape;
    s.dims[1] = dim(weights, 1) * groups_of(c, weights);
    for (int i = 0; i < s.rank - 2; i++) {
        const window_axis *w = &window[i];
        const int64_t full = (dim(y, 2 + i) - 1) * w->stride + window_span(w);
        s.dims[2 + i] = keeps_size ? dim(y, 2 + i) * w->stride
                                   : full - w->before - w->after + output_padding(c, i);
    }
    must(c->graph, shape_check(&s));
    return s;
}

static void convolve_backward(op_call *c)
{
    term *y = to_channels_first(c, c->in[0]), *weights = plain_weights(c, c->in[1], y);
    const shape images = shape_before(c, y, weights);
    window_axis window[MAX_SPATIAL_RANK];
    read_convolution_window(c, &images, weights, window);
    give_images(c, term_image_gradient(y, weights, &images, groups_of(c, weights), window));
}

static void weight_gradient(op_call *c)
{
    term *x = to_channels_first(c, c->in[c->variant]),
         *y = to_channels_first(c, c->in[!c->variant]);
    term *weights =
        plain_weights(c, term_fill(c->graph, x->type, shape_wanted(c, ATTR(weights_shape)), 0), x);
    window_axis window[MAX_SPATIAL_RANK];
    read_convolution_window(c, &x->shape, weights, window);
    term *gradient = term_weight_gradient(y, x, &weights->shape, groups_of(c, weights), window);
    int order[MAX_AXES] = {0}, back[MAX_AXES] = {0};
    order_weights(c, x->shape.rank, order);
    for (int axis = 0; axis < x->shape.rank; axis++)
        back[order[axis]] = axis;
    c->out[0] = term_transpose(gradient, back);
}

#define WINDOW "strides pads_begin pads_end dilations"

const op_schema convolution_schemas[] = {
    {OP(convolution), "TTf", "T", WINDOW, convolve, PLAIN},
    {OP(convolution_backward_data), "TTs", "T", WINDOW, convolve_backward, PLAIN},
    {OP(convolution_backward_weights), "TTs", "T", WINDOW, weight_gradient, PLAIN},
    {OP(conv_transpose), "TTf", "T", WINDOW, convolve_backward, TRANSPOSED},
    {OP(conv_transpose_backward_data), "TT", "T", WINDOW, convolve, TRANSPOSED},
    {OP(conv_transpose_backward_weights), "TTs", "T", WINDOW, weight_gradient, TRANSPOSED},
    {0},
};
