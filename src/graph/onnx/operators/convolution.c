#include "core/integers.h"
#include "graph/onnx/operators/window.h"

static void convolve(call *c)
{
    window_axis window[MAX_SPATIAL_RANK];
    const int64_t groups = read_convolution(c, c->in[0], c->in[1], window);
    term *y = term_convolution(c->in[0], c->in[1], groups, window);
    c->out[0] = c->in[2] ? term_add(y, term_per_axis(c->in[2], y, 1)) : y;
}

/* Returns the result's length along spatial axis `i`, and sets how much is cut from its start. */
static int64_t transposed_length(const call *c, window_axis *w, int i)
{
    const int rank = c->in[0]->shape.rank - 2;
    const int64_t inputs = dim(c->in[0], 2 + i);
    if (inputs > INT32_MAX)
        refuse(c->graph, "an axis of %" PRId64 " is too long", inputs);
    const int64_t full =
        (inputs - 1) * w->stride + window_span(w) + listed(c, "output_padding", i, rank, 0);
    const automatic_padding kind = padding_of(c);
    const int given = (int)min64(integers_of(c, "output_shape", -1).count, MAX_AXES);
    if (!given && kind != SAME_UPPER && kind != SAME_LOWER)
        return full - w->before - w->after;
    const int count = given == rank + 2 ? given : rank;
    const int64_t length = listed(c, "output_shape", count - rank + i, count, inputs * w->stride);
    w->before = (max64(full - length, 0) + (kind != SAME_UPPER)) / 2;
    return length;
}

/* Makes axis `axis` of the weights two: each phase of the stride, and its taps from the last. */
static term *split_phases(term *weights, int axis, const window_axis *w)
{
    term *zero = term_number(weights, 0);
    weights = term_pad(term_regroup(weights, axis + 1, axis + 1, SHAPE(1)), axis + 1, 0,
                       w->dilation - 1, zero);
    const int64_t dilated = w->kernel * w->dilation,
                  taps = ceil_div(dilated - w->dilation + 1, w->stride);
    weights = term_regroup(weights, axis, axis + 2, SHAPE(dilated));
    weights = term_pad(weights, axis, 0, taps * w->stride - dilated, zero);
    weights = term_flip(term_regroup(weights, axis, axis + 1, SHAPE(taps, w->stride)), axis);
    return term_move_axis(weights, axis + 1, axis);
}

/* Each phase of the strides is a plain convolution. One does them all as more channels, which a
 * view then interleaves. */
static void convolve_transposed(call *c)
{
    term *x = c->in[0], *weights = c->in[1];
    window_axis given[MAX_SPATIAL_RANK], window[MAX_SPATIAL_RANK];
    read_window(c, x, weights, given);
    const int rank = x->shape.rank - 2;
    const int64_t groups = integer_attribute(c, "group", 1), outputs = dim(weights, 1);
    if (groups < 1 || dim(weights, 0) != dim(x, 1) || dim(x, 1) % groups)
        refuse(c->graph, "weights of %s in %" PRId64 " groups do not fit an input of %s",
               shape_print(&weights->shape).text, groups, shape_print(&x->shape).text);
    /* From [group, input, output, tap...] to [group, phase..., output, input, tap...]. */
    weights = term_move_axis(term_regroup(weights, 0, 1, SHAPE(groups, dim(x, 1) / groups)), 1, 2);
    int64_t lengths[MAX_SPATIAL_RANK];
    shape channels = SHAPE(groups);
    for (int i = 0; i < rank; i++) {
        const int axis = 3 + 2 * i;
        lengths[i] = transposed_length(c, &given[i], i);
        weights = term_move_axis(split_phases(weights, axis, &given[i]), axis, 1 + i);
        const int64_t first = given[i].before / given[i].stride, taps = dim(weights, axis + 1);
        const int64_t end = ceil_div(given[i].before + max64(lengths[i], 1), given[i].stride);
        window[i] = (window_axis){taps, 1, 1, max64(taps - 1 - first, 0), end - dim(x, 2 + i)};
        given[i].before -= (taps - 1 - window[i].before) * given[i].stride;
        channels.dims[channels.rank++] = given[i].stride;
    }
    channels.dims[channels.rank++] = outputs;
    weights = term_regroup(weights, 0, channels.rank, SHAPE(shape_count(&channels)));
    term *y = term_regroup(term_convolution(x, weights, groups, window), 1, 2, channels);
    if (c->in[2]) {
        shape each = SHAPE(groups, 1, 1, 1, 1, 1, 1, 1);
        each.rank = 2 + 2 * rank;
        each.dims[1 + rank] = outputs;
        y = term_add(y, term_reshape(c->in[2], each));
    }
    for (int i = 0; i < rank; i++)
        y = term_move_axis(y, 2, 3 + rank + i);
    y = term_regroup(y, 1, 3, SHAPE(groups * outputs));
    for (int i = 0; i < rank; i++) {
        y = term_regroup(y, 2 + i, 4 + i, SHAPE(dim(y, 2 + i) * given[i].stride));
        y = term_part(y, 2 + i, given[i].before, lengths[i]);
    }
    c->out[0] = y;
}

const onnx_operator convolution_operators[] = {
    {"Conv", 1, "FFf", 1, WINDOW_ATTRIBUTES " group", convolve, 0, check_spatial_rank},
    {"ConvTranspose", 1, "FFf", 1, WINDOW_ATTRIBUTES " group output_padding output_shape",
     convolve_transposed, 0, check_spatial_rank},
    {0},
};
