#include "graph/terms/primitives.h"

#include "core/integers.h"
#include "graph/terms/formulas.h"
#include "graph/terms/views.h"

extern const operation_type convolution_backward_data, convolution_backward_weights,
    pooling_backward;

term *term_primitive(const primitive_call *call, shape result, term *first, term *second)
{
    term_graph *g = first->graph;
    if (shape_count(&result) == 0 || term_count(first) == 0 || (second && term_count(second) == 0))
        return term_fill(g, first->type, result, 0);
    primitive_call *kept = ALLOCATE(g, primitive_call, 1);
    *kept = *call;
    term t = {TERM_PRIMITIVE,     first->type, result, second ? 2 : 1, (term *[]){first, second},
              .p.primitive = kept};
    digest_add_text(&t.key, call->type->name);
    digest_add(&t.key, &call->settings, sizeof call->settings);
    return term_intern(g, &t);
}

void set_sliding(primitive_call *p, const window_axis *window, const shape *images,
                 const term *results)
{
    shape expected = *images;
    expected.dims[1] = dim(results, 1);
    for (int i = 0; i < images->rank - 2; i++) {
        const window_axis *w = &window[i];
        expected.dims[2 + i] = window_positions(results->graph, w, images->dims[2 + i]);
        p->settings.kernel[i] = p->type->kind == dnnl_pooling ? w->kernel : 0;
        p->settings.strides[i] = w->stride;
        p->settings.dilations[i] = w->dilation - 1;
        p->settings.padding_l[i] = w->before;
        p->settings.padding_r[i] = w->after;
    }
    if (!shape_equal(&results->shape, &expected))
        refuse(results->graph,
               "with its channels first, the tensor of window positions is %s, and must be %s",
               shape_print(&results->shape).text, shape_print(&expected).text);
}

term *term_pool_gradient(pooling op, term *dy, term *argmax, const shape *images,
                         const window_axis *window)
{
    if (images->dims[1] != dim(dy, 1))
        refuse(dy->graph, "the gradient has %" PRId64 " channels, not %" PRId64, dim(dy, 1),
               images->dims[1]);
    primitive_call p = {&pooling_backward,
                        {dnnl_backward_data, op == POOL_MAX    ? dnnl_pooling_max
                                             : op == POOL_MEAN ? dnnl_pooling_avg_include_padding
                                                               : dnnl_pooling_avg_exclude_padding},
                        DNNL_ARG_DIFF_SRC,
                        {DNNL_ARG_DIFF_DST, DNNL_ARG_WORKSPACE}};
    set_sliding(&p, window, images, dy);
    if (argmax && argmax->type != anydnn_u8)
        argmax = term_cast(argmax, anydnn_s32);
    return term_primitive(&p, *images, dy, argmax);
}

static term *in_groups(term *weights, int64_t groups, const term *dy)
{
    if (dim(weights, 0) != dim(dy, 1))
        refuse(dy->graph, "the weights are for %" PRId64 " channels, not %" PRId64, dim(weights, 0),
               dim(dy, 1));
    return groups == 1 ? weights
                       : term_regroup(weights, 0, 1, SHAPE(groups, dim(weights, 0) / groups));
}

/* A primitive takes no negative padding, so the images lose that much instead. Returns their shape.
 */
static shape slide_over_reached(primitive_call *p, const window_axis *window, shape images,
                                const term *dy)
{
    window_axis padded[MAX_SPATIAL_RANK];
    for (int i = 0; i < images.rank - 2; i++) {
        const int64_t cut = min64(max64(-window[i].after, 0), images.dims[2 + i]);
        padded[i] = window[i];
        padded[i].after += cut;
        images.dims[2 + i] -= cut;
    }
    set_sliding(p, padded, &images, dy);
    return images;
}

term *term_image_gradient(term *dy, term *weights, const shape *images, int64_t groups,
                          const window_axis *window)
{
    primitive_call p = {&convolution_backward_data,
                        {dnnl_backward_data, dnnl_convolution_direct},
                        DNNL_ARG_DIFF_SRC,
                        {DNNL_ARG_DIFF_DST, DNNL_ARG_WEIGHTS}};
    const shape reached = slide_over_reached(&p, window, *images, dy);
    term *dx = term_primitive(&p, reached, dy, in_groups(weights, groups, dy));
    for (int axis = 2; axis < reached.rank; axis++)
        dx = term_pad(dx, axis, 0, images->dims[axis] - reached.dims[axis], term_number(dx, 0));
    return dx;
}

term *term_weight_gradient(term *dy, term *images, const shape *weights, int64_t groups,
                           const window_axis *window)
{
    primitive_call p = {&convolution_backward_weights,
                        {dnnl_backward_weights, dnnl_convolution_direct},
                        DNNL_ARG_DIFF_WEIGHTS,
                        {DNNL_ARG_SRC, DNNL_ARG_DIFF_DST}};
    const shape reached = slide_over_reached(&p, window, images->shape, dy);
    for (int axis = 2; axis < reached.rank; axis++)
        images = term_part(images, axis, 0, reached.dims[axis]);
    const term *like = in_groups(term_fill(dy->graph, dy->type, *weights, 0), groups, dy);
    return term_reshape(term_primitive(&p, like->shape, images, dy), *weights);
}
