/* Products of reals by quantised weights, which stay packed on a device that can read them so. */
#include "graph/terms/evaluate.h"
#include "graph/terms/formulas.h"
#include "graph/terms/patterns.h"
#include "graph/terms/views.h"

#include <math.h>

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

static term *without_widening(term *t)
{
    while (term_as(t, IR_CAST) && !term_as(t, IR_CAST)->p.formula.rounds_to)
        t = term_as(t, IR_CAST)->operands[0];
    return t;
}

/* Of a constant that has one value throughout, or else NaN. */
static double only_value(term *t)
{
    t = term_unbroadcast(t);
    return t->is_constant && term_count(t) == 1 ? *term_reals(t) : NAN;
}

/* The same values as integers, where PyTorch has made reals of them. */
static term *as_integers(term *t)
{
    term *integers = without_widening(t);
    const term *cast = term_as(integers, IR_CAST);
    if (cast && !type_is_whole(integers->type) && facts_of(integers->type)->bits >= 16)
        integers = cast->operands[0];
    if (type_is_whole(t->type) || type_is_whole(integers->type))
        return type_is_whole(t->type) ? t : integers;
    const double value = only_value(t);
    return value == rint(value) && fabs(value) <= UINT8_MAX
               ? term_fill(t->graph, anydnn_s32, t->shape, value)
               : t;
}

static dequantization dequantization_of(term *weights)
{
    for (int k_axis = 0; k_axis < 2; k_axis++) {
        term *own = term_move_axis(weights, 1, k_axis);
        const term *t = term_as(without_widening(own), IR_mul);
        if (!t || type_is_whole(t->type))
            continue;
        const term *difference = term_as(t->operands[0], IR_sub);
        if (difference && type_is_whole(difference->type))
            continue;
        term *integers = as_integers((difference ? difference : t)->operands[0]);
        return (dequantization){
            term_reshape(integers, own->shape), term_reshape(t->operands[1], own->shape),
            difference ? term_reshape(as_integers(difference->operands[1]), own->shape)
                       : term_fill(t->graph, anydnn_s32, own->shape, 0),
            k_axis};
    }
    return (dequantization){0};
}

/* The most that whole numbers can be, if masks and shifts have cut them from larger ones. It is
 * infinite if they may be negative. */
static double largest_value(term *t, int depth)
{
    enum { DEEPEST = 12 };
    const double of_type =
        type_is_whole(t->type) && lowest_of(t->type) == 0 ? highest_of(t->type) : INFINITY;
    const ir_op op = t->kind == TERM_FORMULA ? t->p.formula.op : IR_INPUT;
    if (depth == DEEPEST)
        return of_type;
    if (t->kind == TERM_VIEW || op == IR_CAST)
        return fmin(of_type, largest_value(t->operands[0], depth + 1));
    if (t->kind == TERM_CONCAT && t->operand_count == 2)
        return fmax(largest_value(t->operands[0], depth + 1),
                    largest_value(t->operands[1], depth + 1));
    const double amount =
        op == IR_bit_and || op == IR_shift_right ? only_value(t->operands[1]) : NAN;
    if (!(amount >= 0))
        return of_type;
    const double whole = largest_value(t->operands[0], depth + 1);
    return op == IR_bit_and ? fmin(whole, amount) : floor(whole / exp2(fmin(amount, 64)));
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
    int bits = d.integers ? facts_of(d.integers->type)->bits : 0;
    if ((bits != 4 && bits != 8) || !type_is_whole(d.integers->type) ||
        d.integers->type == anydnn_bool || d.scales->type == anydnn_f64)
        return NULL;
    const bool are_nibbles = largest_value(d.integers, 0) <= 15;
    bits = are_nibbles ? 4 : bits;
    /* Signed weights are made unsigned, along with their zero points. */
    const double shift = are_nibbles ? 0 : -lowest_of(d.integers->type);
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
