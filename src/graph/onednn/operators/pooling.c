/* Pooling and interpolation. */
#include "core/integers.h"
#include "graph/onednn/call.h"
#include "graph/terms/primitives.h"

extern const operation_type resampling_forward, resampling_backward;

static void read_pooling_window(const op_call *c, const shape *images, window_axis *window)
{
    const shape kernel = attr_list(c, ATTR(kernel));
    read_sliding(c, images, kernel.dims, window);
    for (int i = 0; i < images->rank - 2 && attr_is(c->op, ATTR(rounding_type), "ceil"); i++) {
        window_axis *w = &window[i];
        const int64_t room = w->before + images->dims[2 + i] + w->after - window_span(w);
        w->after += room > 0 ? round_up(room, w->stride) - room : 0;
    }
}

static void pool(op_call *c)
{
    term *x = to_channels_first(c, c->in[0]);
    window_axis window[MAX_SPATIAL_RANK];
    read_pooling_window(c, &x->shape, window);
    const bool excludes = c->variant == POOL_MEAN && attr_flag(c->op, ATTR(exclude_pad), false);
    c->out[0] =
        from_channels_first(c, term_pool(excludes ? POOL_MEAN_INSIDE : c->variant, x, window));
}

static void pool_backward(op_call *c)
{
    const bool is_max = c->variant == POOL_MAX;
    term *dy = to_channels_first(c, c->in[is_max]);
    const shape images =
        shape_channels_first(c, is_max ? c->in[0]->shape : shape_wanted(c, ATTR(src_shape)));
    window_axis window[MAX_SPATIAL_RANK];
    read_pooling_window(c, &images, window);
    const pooling mean = attr_flag(c->op, ATTR(exclude_pad), false) ? POOL_MEAN_INSIDE : POOL_MEAN;
    term *argmax = is_max ? term_pool(POOL_ARGMAX, to_channels_first(c, c->in[0]), window) : NULL;
    c->out[0] = from_channels_first(
        c, term_pool_gradient(is_max ? POOL_MAX : mean, dy, argmax, &images, window));
}

static shape resized(const op_call *c, const term *x)
{
    const shape sizes = attr_list(c, ATTR(sizes));
    const op_attribute *scales = op_find_attribute(c->op, ATTR(scales));
    const int rank = x->shape.rank - 2;
    if (sizes.rank ? sizes.rank != rank : !scales || scales->count != rank)
        refuse(c->graph, "it needs sizes or scales for %d spatial axes", rank);
    shape s = x->shape;
    for (int i = 0; i < rank; i++) {
        const float length = sizes.rank ? (float)sizes.dims[i]
                                        : (float)dim(x, 2 + i) * ((const float *)scales->values)[i];
        if (!(length >= 1 && length < 0x1p31F) || dim(x, 2 + i) == 0)
            refuse(c->graph, "an axis of %" PRId64 " cannot become %g", dim(x, 2 + i), length);
        s.dims[2 + i] = sizes.rank ? sizes.dims[i] : (int64_t)length;
    }
    return s;
}

static void interpolate(op_call *c)
{
    term *x = to_channels_first(c, c->in[0]);
    expect_rank(x, "src", 3, 2 + MAX_SPATIAL_RANK);
    const primitive_call nearest = {&resampling_forward,
                                    {dnnl_forward_inference, dnnl_resampling_nearest},
                                    DNNL_ARG_DST,
                                    {DNNL_ARG_SRC}};
    c->out[0] = from_channels_first(c, attr_is(c->op, ATTR(mode), "nearest")
                                           ? term_primitive(&nearest, resized(c, x), x, NULL)
                                           : term_resample(x, resized(c, x)));
}

static void interpolate_backward(op_call *c)
{
    const bool is_nearest = attr_is(c->op, ATTR(mode), "nearest");
    const primitive_call p = {
        &resampling_backward,
        {dnnl_backward_data, is_nearest ? dnnl_resampling_nearest : dnnl_resampling_linear},
        DNNL_ARG_DIFF_SRC,
        {DNNL_ARG_DIFF_DST}};
    c->out[0] = from_channels_first(c, term_primitive(&p, shape_channels_first(c, c->in[0]->shape),
                                                      to_channels_first(c, c->in[1]), NULL));
}

#define WINDOW "strides pads_begin pads_end kernel"
#define MODES "nearest linear bilinear trilinear"

const op_schema pooling_schemas[] = {
    {OP(max_pool), "T", "T", WINDOW, pool, POOL_MAX},
    {OP(avg_pool), "T", "T", WINDOW " exclude_pad", pool, POOL_MEAN},
    {OP(max_pool_backward), "TT", "T", WINDOW, pool_backward, POOL_MAX},
    {OP(avg_pool_backward), "Ts", "T", WINDOW " exclude_pad", pool_backward, POOL_MEAN},
    {OP(interpolate), "Ts", "T", "mode", interpolate, 0, MODES},
    {OP(interpolate_backward), "TTs", "T", "mode", interpolate_backward, 0, MODES},
    {0},
};
