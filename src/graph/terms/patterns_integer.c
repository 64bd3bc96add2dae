/* Products of quantised tensors, done on their bytes. */
#include "core/integers.h"
#include "graph/terms/evaluate.h"
#include "graph/terms/formulas.h"
#include "graph/terms/patterns.h"
#include "graph/terms/views.h"

/* Longer sums of bytes could leave s32. */
enum { LONGEST_SUM = INT32_MAX / (255 * 255) };

term *term_dequantize(term *integers, term *scale, term *zero_point)
{
    const element_type type = scale->type == anydnn_f64 ? anydnn_f64 : anydnn_f32;
    return term_formula(IR_mul, scale->type, term_formula(IR_sub, type, integers, zero_point, NULL),
                        scale, NULL);
}

/* All three have the shape of the dequantised term. */
typedef struct {
    term *integers, *scale, *zero_point;
} quantized;

static quantized quantized_of(term *t)
{
    if (t->kind == TERM_VIEW) {
        const quantized q = quantized_of(t->operands[0]);
        return q.integers ? (quantized){term_view(q.integers, t->shape, &t->map),
                                        term_view(q.scale, t->shape, &t->map),
                                        term_view(q.zero_point, t->shape, &t->map)}
                          : q;
    }
    const term *difference = term_as(t, IR_mul) ? term_as(t->operands[0], IR_sub) : NULL;
    const element_type type = difference ? difference->operands[0]->type : anydnn_f32;
    if (type != anydnn_u8 && type != anydnn_s8)
        return (quantized){0};
    return (quantized){term_reshape(difference->operands[0], t->shape),
                       term_reshape(t->operands[1], t->shape),
                       term_reshape(difference->operands[1], t->shape)};
}

/* Leaves the parameters length 1 on the axes of the sum, or fails. */
static bool is_uniform_along(quantized *q, int axes)
{
    if (!q->integers || !type_is_whole(q->zero_point->type))
        return false;
    q->scale = term_unbroadcast(q->scale);
    q->zero_point = term_unbroadcast(q->zero_point);
    int64_t terms = 1;
    for (int axis = 0; axis < q->integers->shape.rank; axis++) {
        if (axes >> axis & 1 && (dim(q->scale, axis) > 1 || dim(q->zero_point, axis) > 1))
            return false;
        terms *= axes >> axis & 1 ? dim(q->integers, axis) : 1;
    }
    return terms <= LONGEST_SUM;
}

static bool is_all_zero(term *t)
{
    const int64_t *values = t->is_constant ? term_integers(t) : NULL;
    for (int64_t i = 0; values && i < term_count(t); i++)
        if (values[i])
            return false;
    return values;
}

static term *less_product(term *x, term *y, term *z)
{
    return term_formula(IR_less_product, anydnn_s32, x, y, z);
}

static term *sum_of_bytes(term *x, int axes)
{
    return term_reduce(REDUCE_SUM, term_retype(x, anydnn_s32), axes);
}

/* (a - x)(b - y) sums to ab, less x times the sum of b, less y times the sum of a - x. */
term *term_integer_product(term *a, term *a_zero, term *b, term *b_zero)
{
    term *sums = term_product(a, b);
    if (!is_all_zero(a_zero))
        sums = less_product(sums, a_zero, sum_of_bytes(b, 1 << (b->shape.rank - 2)));
    if (is_all_zero(b_zero))
        return sums;
    term *rows = sum_of_bytes(a, 1 << (a->shape.rank - 1));
    return less_product(sums, b_zero,
                        less_product(rows, a_zero, term_number(rows, (double)dim(a, -1))));
}

static term *rescale(term *sums, term *a_scale, term *b_scale, element_type type)
{
    return term_formula(IR_mul, type, sums, term_mul(term_widen(a_scale), b_scale), NULL);
}

term *recognize_integer_product(term *a, term *b)
{
    quantized x = quantized_of(a), y = quantized_of(b);
    if (!is_uniform_along(&x, 1 << (a->shape.rank - 1)) ||
        !is_uniform_along(&y, 1 << (b->shape.rank - 2)))
        return NULL;
    return rescale(term_integer_product(x.integers, x.zero_point, y.integers, y.zero_point),
                   x.scale, y.scale, a->type);
}

/* What a window of ones sums to, in one image. Padding makes that depend on the place. */
static term *sum_of_weights(const term *images, term *weights, int64_t groups,
                            const window_axis *window)
{
    const int rank = images->shape.rank;
    shape one = images->shape;
    one.dims[0] = 1;
    for (int i = 0; i < rank - 2; i++)
        if (window[i].before || window[i].after) {
            term *ones = term_fill(images->graph, anydnn_u8, one, 1);
            return term_with_channels_last(term_convolution(ones, weights, groups, window));
        }
    return term_along(sum_of_bytes(weights, axes_from(weights, 1)), rank, 1);
}

term *term_integer_convolution(term *images, term *image_zero, term *weights, term *weight_zero,
                               int64_t groups, const window_axis *window)
{
    enum { FEW_CHANNELS = 4 };
    const int rank = images->shape.rank;
    window_axis unpadded[MAX_SPATIAL_RANK];
    /* A padded copy of an RGB image is smaller than a correction for each place. */
    if (dim(images, 1) <= FEW_CHANNELS && image_zero->kind == TERM_FILL &&
        !is_all_zero(image_zero) && image_zero->type == images->type) {
        for (int i = 0; i < rank - 2; i++) {
            images = term_pad(images, 2 + i, window[i].before, window[i].after,
                              term_number(images, image_zero->p.fill));
            unpadded[i] = window[i];
            unpadded[i].before = unpadded[i].after = 0;
        }
        window = unpadded;
    }
    term *sums = term_convolution(images, weights, groups, window);
    if (!is_all_zero(image_zero))
        sums = less_product(sums, image_zero, sum_of_weights(images, weights, groups, window));
    if (is_all_zero(weight_zero))
        return sums;
    shape each_group = weights->shape;
    each_group.dims[0] = groups;
    term *ones = term_fill(images->graph, anydnn_s8, each_group, 1);
    term *windows =
        term_integer_convolution(images, image_zero, ones, term_number(ones, 0), groups, window);
    windows = term_regroup(windows, 1, 2, SHAPE(groups, 1));
    shape spread = windows->shape;
    spread.dims[2] = dim(weights, 0) / groups;
    return less_product(sums, term_along(weight_zero, rank, 1),
                        term_reshape(term_broadcast(windows, spread), sums->shape));
}

term *recognize_integer_convolution(term *images, term *weights, int64_t groups,
                                    const window_axis *window)
{
    quantized x = quantized_of(images), w = quantized_of(weights);
    if (!is_uniform_along(&x, 0) || term_count(x.scale) != 1 || term_count(x.zero_point) != 1 ||
        !is_uniform_along(&w, axes_from(weights, 1)))
        return NULL;
    term *sums = term_integer_convolution(x.integers, x.zero_point, w.integers, w.zero_point,
                                          groups, window);
    return rescale(sums, x.scale, term_along(w.scale, images->shape.rank, 1), images->type);
}
