/* Products of reals by quantised weights, which stay packed on a device that can read them so. */
#include "graph/terms/formulas.h"
#include "graph/terms/patterns.h"
#include "graph/terms/views.h"

/* Every device's kernels take multiples of these. */
enum { GROUP_MULTIPLE = 32, COLUMN_MULTIPLE = 4 };

term *term_with_packed_weights(term *product, term *bytes, term *scales, term *zero_points)
{
    term *const *x = product->operands;
    bytes = term_reshape(bytes, SHAPE(dim(x[1], 0), term_count(bytes) / dim(x[1], 0)));
    return term_intern(product->graph,
                       &(term){TERM_PRODUCT, product->type, product->shape,
                               OPERANDS(x[0], x[1], bytes, term_move_axis(scales, 1, 0),
                                        term_move_axis(zero_points, 1, 0))});
}

/* The parts of weights [N, K], each in that shape or transposed. */
typedef struct {
    term *integers, *scales, *zero_points;
    int k_axis;
} dequantization;

static dequantization dequantization_of(term *weights)
{
    for (int k_axis = 0; k_axis < 2; k_axis++) {
        term *own = term_move_axis(weights, 1, k_axis), *t = own;
        while (term_as(t, IR_CAST) && !term_as(t, IR_CAST)->p.formula.rounds_to)
            t = term_as(t, IR_CAST)->operands[0];
        t = term_as(t, IR_mul);
        const term *difference = t ? term_as(t->operands[0], IR_sub) : NULL;
        if (difference && !type_is_whole(t->type) && !type_is_whole(difference->type))
            return (dequantization){term_reshape(difference->operands[0], own->shape),
                                    term_reshape(t->operands[1], own->shape),
                                    term_reshape(difference->operands[1], own->shape), k_axis};
    }
    return (dequantization){0};
}

/* [N, groups], or null if the values vary within a group. */
static term *of_each_group(term *values, int k_axis, int64_t group)
{
    shape s = values->shape;
    s.dims[k_axis] /= group;
    values =
        term_unbroadcast(term_regroup(values, k_axis, k_axis + 1, SHAPE(s.dims[k_axis], group)));
    if (dim(values, k_axis + 1) > 1)
        return NULL;
    values = term_broadcast(term_regroup(values, k_axis + 1, k_axis + 2, (shape){0}), s);
    return term_move_axis(values, k_axis, 1);
}

static bool fits_byte(const term *points, double shift)
{
    if (!type_is_whole(points->type))
        return false;
    const bool is_known = points->kind == TERM_FILL;
    return (is_known ? points->p.fill : lowest_of(points->type)) + shift >= 0 &&
           (is_known ? points->p.fill : highest_of(points->type)) + shift <= UINT8_MAX;
}

static term *shifted(term *x, double shift, element_type type)
{
    return shift ? term_retype(term_plus(term_retype(x, anydnn_s32), shift), type)
                 : term_retype(x, type);
}

term *recognize_packed_weights(term *product)
{
    term *weights = product->operands[1];
    if (!weights->is_constant || weights->shape.rank != 2 || dim(weights, 0) % COLUMN_MULTIPLE)
        return NULL;
    const dequantization d = dequantization_of(weights);
    const int bits = d.integers ? facts_of(d.integers->type)->bits : 0;
    if ((bits != 4 && bits != 8) || !type_is_whole(d.integers->type) ||
        d.integers->type == anydnn_bool || d.scales->type == anydnn_f64)
        return NULL;
    /* Signed weights are made unsigned, along with their zero points. */
    const double shift = -lowest_of(d.integers->type);
    const int64_t k = dim(weights, 1);
    for (int64_t groups = 1; groups * GROUP_MULTIPLE <= k; groups++) {
        if (k % (groups * GROUP_MULTIPLE))
            continue;
        term *scales = of_each_group(d.scales, d.k_axis, k / groups),
             *points = of_each_group(d.zero_points, d.k_axis, k / groups);
        if (!scales || !points || !fits_byte(points, shift))
            continue;
        term *rows = shifted(term_move_axis(d.integers, d.k_axis, 1), shift,
                             bits == 4 ? anydnn_u4 : anydnn_u8);
        return term_with_packed_weights(product, bits == 4 ? term_pack(rows) : rows, scales,
                                        shifted(points, shift, anydnn_u8));
    }
    return NULL;
}
