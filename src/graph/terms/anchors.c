#include "graph/terms/anchors.h"

#include "core/integers.h"
#include "graph/terms/formulas.h"
#include "graph/terms/patterns.h"
#include "graph/terms/views.h"

#include <math.h>

/* The order that puts the axes in the mask last. Returns the length of a row. */
static int64_t order_rows(const term *x, int axes, int order[MAX_AXES])
{
    int64_t length = 1;
    for (int is_row = 0, next = 0; is_row < 2; is_row++)
        for (int axis = 0; axis < x->shape.rank; axis++)
            if ((axes >> axis & 1) == is_row) {
                order[next++] = axis;
                length *= is_row ? dim(x, axis) : 1;
            }
    return length;
}

term *term_reduce_with(reduction op, term *x, int axes, float parameter)
{
    static const double of_nothing[REDUCTIONS] = {0, NAN, 1, -INFINITY, INFINITY, 0, NAN, NAN, NAN};
    int order[MAX_AXES] = {0};
    const int64_t length = order_rows(x, axes, order);
    shape s = x->shape;
    for (int axis = 0; axis < s.rank; axis++)
        s.dims[axis] = axes >> axis & 1 ? 1 : s.dims[axis];
    if (length == 0)
        return term_round_to(term_fill(x->graph, anydnn_f32, s, of_nothing[op]), x->type);
    if (length == 1 && op <= REDUCE_NORM)
        return op == REDUCE_NORM ? term_unary(IR_abs, x) : x;
    term *rows = term_unshaped(term_transpose(x, order));
    return term_intern(x->graph, &(term){TERM_REDUCE, x->type, s, OPERANDS(rows),
                                         .p.rows = {length, op, parameter}});
}

term *term_reduce(reduction op, term *x, int axes)
{
    return term_reduce_with(op, x, axes, 0);
}

term *term_normalize(row_normalization op, term *x, int axes, float epsilon)
{
    int order[MAX_AXES] = {0}, back[MAX_AXES] = {0};
    const int64_t length = order_rows(x, axes, order);
    for (int axis = 0; axis < x->shape.rank; axis++)
        back[order[axis]] = axis;
    term *rows = term_transpose(x, order);
    const term normalized = {TERM_NORMALIZE, x->type, rows->shape, OPERANDS(term_unshaped(rows)),
                             .p.rows = {length, op, epsilon}};
    return term_transpose(term_intern(x->graph, &normalized), back);
}

static element_type type_of_sums(const term *a)
{
    return type_is_whole(a->type) && a->type != anydnn_s64 ? anydnn_s32 : a->type;
}

term *term_product(term *a, term *b)
{
    term_graph *g = a->graph;
    if (dim(a, -1) != dim(b, -2))
        refuse(g, "%s and %s cannot be multiplied", shape_print(&a->shape).text,
               shape_print(&b->shape).text);
    shape a_batch = a->shape, b_batch = b->shape;
    a_batch.rank -= 2;
    b_batch.rank -= 2;
    shape s = broadcast_shapes(g, &a_batch, &b_batch);
    s.dims[s.rank++] = dim(a, -2);
    s.dims[s.rank++] = dim(b, -1);
    if (dim(a, -1) == 0 || shape_count(&s) == 0)
        return term_fill(g, type_of_sums(a), s, 0);
    if (dim(a, -1) == 1)
        return term_formula(IR_mul, type_of_sums(a), a, b, NULL);
    term *known = recognize_attention(a, b, s);
    if (!known)
        known = recognize_integer_product(a, b);
    if (known)
        return known;
    b = term_move_axis(b, b->shape.rank - 1, b->shape.rank - 2);
    term *t = term_intern(g, &(term){TERM_PRODUCT, type_of_sums(a), s, OPERANDS(a, b)});
    known = t->is_constant ? NULL : recognize_packed_weights(t);
    return known ? known : t;
}

void window_pad_same(window_axis *w, int64_t length, bool odd_goes_first)
{
    const int64_t total =
        max64((ceil_div(length, w->stride) - 1) * w->stride + window_span(w) - length, 0);
    w->before = (total + odd_goes_first) / 2;
    w->after = total - w->before;
}

int64_t window_positions(term_graph *g, const window_axis *w, int64_t length)
{
    const int64_t least = min64(min64(w->kernel, w->stride), w->dilation);
    const int64_t most = max64(max64(max64(w->kernel, w->stride), w->dilation),
                               max64(max64(w->before, w->after), -min64(w->before, w->after)));
    if (least < 1 || most > INT32_MAX)
        refuse(g, "a kernel, a stride, a dilation or a pad is not from 1 to 2^31 - 1");
    const int64_t span = window_span(w), padded = w->before + length + w->after;
    if (padded + w->stride < span)
        refuse(g, "a window of %" PRId64 " does not fit in %" PRId64, span, padded);
    return (padded + w->stride - span) / w->stride;
}

static void slide(term *t, const term *images, const window_axis *window)
{
    for (int i = 0; i < images->shape.rank - 2; i++) {
        const window_axis *w = &window[i];
        t->shape.dims[2 + i] = window_positions(images->graph, w, dim(images, 2 + i));
        t->p.window.axes[i] =
            (sliding_axis){dim(images, 2 + i), w->kernel, w->stride, w->dilation, w->before};
    }
}

/* Windows that only tile an image of few channels are the rows of a matrix. */
static term *embed_patches(term *images, term *weights, const window_axis *window)
{
    enum { MOST_CHANNELS = 4 };
    const int rank = images->shape.rank - 2;
    if (dim(images, 1) > MOST_CHANNELS || term_count(images) == 0)
        return NULL;
    for (int i = 0; i < rank; i++) {
        const window_axis *w = &window[i];
        if (w->kernel != w->stride || w->dilation != 1 || w->before || w->after ||
            dim(images, 2 + i) % w->kernel)
            return NULL;
    }
    term *x = images;
    for (int i = 0; i < rank; i++) {
        const int axis = 2 + 2 * i;
        x = term_regroup(x, axis, axis + 1,
                         SHAPE(dim(x, axis) / window[i].kernel, window[i].kernel));
        x = term_move_axis(x, axis, 1 + i);
    }
    const int64_t k = shape_span(&weights->shape, 1, rank + 2);
    x = term_regroup(x, 1 + rank, x->shape.rank, SHAPE(k));
    weights = term_move_axis(term_reshape(weights, SHAPE(dim(weights, 0), k)), 0, 1);
    return term_move_axis(term_product(x, weights), 1 + rank, 1);
}

term *term_convolution(term *images, term *weights, int64_t groups, const window_axis *window)
{
    term *known = recognize_integer_convolution(images, weights, groups, window);
    if (!known && groups == 1)
        known = embed_patches(images, weights, window);
    if (known)
        return known;
    const int last = weights->shape.rank - 1;
    const int64_t outputs = dim(weights, 0);
    if (groups > 1 && groups == outputs && groups == dim(images, 1))
        weights = term_move_axis(weights, 0, last);
    else
        weights =
            term_regroup(term_move_axis(weights, 1, last), 0, 1, SHAPE(groups, outputs / groups));
    term t = {TERM_CONVOLUTION, type_of_sums(images), images->shape, OPERANDS(images, weights),
              .p.window.groups = groups};
    t.shape.dims[1] = outputs;
    slide(&t, images, window);
    return term_count(images) ? term_intern(images->graph, &t)
                              : term_fill(images->graph, t.type, t.shape, 0);
}

term *term_pool(pooling op, term *images, const window_axis *window)
{
    term t = {TERM_WINDOW, op == POOL_ARGMAX ? anydnn_s32 : images->type, images->shape,
              OPERANDS(images), .p.window.op = op};
    slide(&t, images, window);
    return term_count(images) ? term_intern(images->graph, &t)
                              : term_fill(images->graph, t.type, t.shape, 0);
}

term *term_unfold(term *images, const window_axis *window)
{
    const int rank = images->shape.rank;
    int64_t positions[MAX_AXES] = {0};
    term *padded = images;
    for (int axis = 2; axis < rank; axis++) {
        const window_axis *w = &window[axis - 2];
        positions[axis] = window_positions(images->graph, w, dim(images, axis));
        padded = term_pad(padded, axis, w->before, w->after, term_number(images, 0));
    }
    index_map m = map_row_major(padded->shape);
    for (int axis = 2; axis < rank; axis++) {
        const window_axis *w = &window[axis - 2];
        m.strides[m.shape.rank] = m.strides[axis] * min64(w->dilation, dim(padded, axis));
        shape_append(images->graph, &m.shape, w->kernel);
        m.strides[axis] *= min64(w->stride, dim(padded, axis));
        m.shape.dims[axis] = positions[axis];
    }
    return term_strided(padded, m);
}

term *term_resample(term *images, shape result)
{
    term t = {TERM_WINDOW, images->type, result, OPERANDS(images), .p.window.op = RESAMPLE_LINEAR};
    for (int i = 0; i < result.rank - 2; i++)
        t.p.window.axes[i] = (sliding_axis){dim(images, 2 + i), .taps = 1};
    return term_intern(images->graph, &t);
}
