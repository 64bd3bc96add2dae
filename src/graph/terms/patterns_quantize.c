/* Quantisation by one constant scale. A QDQ file asks for it after nearly every operator, and as
 * written, it would cost more than the products between. */
#include "graph/terms/formulas.h"
#include "graph/terms/patterns.h"
#include "graph/terms/views.h"

#include <math.h>

enum { DEEPEST = 6 };

typedef struct {
    double scale, zero_point;
    element_type type;
} quantizer;

static term *operand_of(const term *t, int index)
{
    return term_reshape(t->operands[index], t->shape);
}

static bool is_byte(element_type type)
{
    return type == anydnn_u8 || type == anydnn_s8;
}

/* The integers of (integers - zero point), if `t` is that. */
static term *centred_by(term *t, double zero_point)
{
    const term *difference = term_as(t, IR_sub);
    return difference && is_byte(difference->operands[0]->type) &&
                   term_is_number(difference->operands[1], zero_point)
               ? term_reshape(difference->operands[0], t->shape)
               : NULL;
}

/* varying + offset. Either may be null, and the offset is constant. */
typedef struct {
    term *varying, *offset;
} affine;

static term *sum_of(term *x, term *y)
{
    return x && y ? term_add(x, y) : x ? x : y;
}

static term *value_of(affine a)
{
    term *offset = a.offset ? term_unbroadcast(a.offset) : NULL;
    if (offset && offset->shape.rank > 2 && dim(offset, 1) > 1 &&
        term_count(offset) > dim(offset, 1))
        offset = term_with_channels_last(offset);
    return sum_of(a.varying, offset && !term_is_number(offset, 0) ? offset : NULL);
}

/* Times a constant, with what zero points take from the integers as the offset. */
static affine scaled_integers(term *x, term *factor)
{
    term *correction = term_as(x, IR_less_product), *difference = term_as(x, IR_sub), *less = NULL;
    if (correction && correction->operands[1]->is_constant && correction->operands[2]->is_constant)
        less = term_formula(IR_mul, anydnn_f32, operand_of(correction, 1),
                            operand_of(correction, 2), NULL);
    if (difference && difference->operands[1]->is_constant)
        less = term_retype(operand_of(difference, 1), anydnn_f32);
    term *integers = less ? term_reshape(term_unshaped(x)->operands[0], x->shape) : x;
    if (!type_is_whole(integers->type))
        return (affine){0};
    return (affine){term_formula(IR_mul, anydnn_f32, integers, factor, NULL),
                    less && !term_is_number(term_unbroadcast(less), 0)
                        ? term_mul(term_reshape(less, x->shape), term_times(factor, -1))
                        : NULL};
}

/* x / scale, if all of x comes from integers by constants that can take the division. Else both
 * parts are null. */
static affine divided(term *x, double scale, int depth)
{
    if (x->is_constant)
        return (affine){.offset = term_div(x, term_number(x, scale))};
    if (depth == DEEPEST || x->type != anydnn_f32)
        return (affine){0};
    if (x->kind == TERM_VIEW) {
        const affine a = divided(x->operands[0], scale, depth + 1);
        term *offset = a.offset ? term_broadcast(a.offset, x->operands[0]->shape) : NULL;
        return (affine){a.varying ? term_view(a.varying, x->shape, &x->map) : NULL,
                        offset ? term_view(offset, x->shape, &x->map) : NULL};
    }
    const ir_op op = x->kind == TERM_FORMULA ? x->p.formula.op : IR_CAST;
    if (op == IR_mul && x->operands[1]->is_constant)
        return scaled_integers(operand_of(x, 0), divided(operand_of(x, 1), scale, depth).offset);
    if (op != IR_add && op != IR_relu && op != IR_clip)
        return (affine){0};
    affine parts[3] = {0};
    for (int i = 0; i < x->operand_count; i++) {
        parts[i] = divided(operand_of(x, i), scale, depth + 1);
        if (!parts[i].varying && !parts[i].offset)
            return (affine){0};
    }
    if (op == IR_add)
        return (affine){sum_of(parts[0].varying, parts[1].varying),
                        sum_of(parts[0].offset, parts[1].offset)};
    if (parts[1].varying || parts[2].varying)
        return (affine){0};
    return (affine){
        term_formula(op, x->type, value_of(parts[0]), parts[1].offset, parts[2].offset)};
}

/* The last bits of such a term depend on the order of a sum anyway. */
static bool follows_from_sum(const term *x)
{
    for (int depth = 0; depth < 2 * DEEPEST && !x->is_activation && !term_is_leaf(x); depth++) {
        if (x->kind >= TERM_REDUCE)
            return x->kind != TERM_SCATTER;
        x = x->operands[0];
    }
    return x->is_activation;
}

static double quantized_number(const quantizer *q, const term *number)
{
    return rintf((float)number->p.fill / (float)q->scale) + q->zero_point;
}

/* For x that is dequantised in the same way, and then perhaps limited. */
static term *undo_dequantization(const quantizer *q, term *x)
{
    const term *clip = term_as(x, IR_clip), *limit = clip ? clip : term_as(x, IR_relu);
    term *centred = term_factor_of(limit ? limit->operands[0] : x, q->scale);
    term *integers = centred ? centred_by(centred, q->zero_point) : NULL;
    if (!integers || integers->type != q->type ||
        (clip && (clip->operands[1]->kind != TERM_FILL || clip->operands[2]->kind != TERM_FILL)))
        return NULL;
    if (!limit)
        return integers;
    /* Rounding commutes with whole limits, and then happens once. */
    const term *rounding = term_as(integers, IR_CAST);
    term *y = rounding && rounding->p.formula.rounds_to ? rounding->operands[0] : integers;
    y = clip                 ? term_parametric(IR_clip, term_retype(y, anydnn_f32),
                                               quantized_number(q, clip->operands[1]),
                                               quantized_number(q, clip->operands[2]))
        : q->zero_point == 0 ? term_unary(IR_relu, y)
                             : term_parametric(IR_max, y, q->zero_point, 0);
    return term_round_to(y, q->type);
}

static bool only_moves(const term *x)
{
    return x->kind == TERM_CONCAT || (x->kind == TERM_WINDOW && x->p.window.op == POOL_MAX) ||
           (x->kind == TERM_VIEW && term_count(x) == term_count(x->operands[0]));
}

static term *quantize_with(const quantizer *q, term *x, int depth)
{
    term *known = undo_dequantization(q, x);
    if (known)
        return term_reshape(known, x->shape);
    if (only_moves(x) && depth < DEEPEST) {
        term moved = {x->kind,
                      q->type,
                      x->shape,
                      x->operand_count,
                      ALLOCATE(x->graph, term *, x->operand_count),
                      x->p};
        for (int i = 0; i < x->operand_count; i++)
            moved.operands[i] = quantize_with(q, x->operands[i], depth + 1);
        return x->kind == TERM_VIEW ? term_view(moved.operands[0], x->shape, &x->map)
                                    : term_intern(x->graph, &moved);
    }
    const bool is_inexact = follows_from_sum(x);
    affine y = is_inexact ? divided(x, q->scale, 0) : (affine){0};
    if (!y.varying)
        y.varying =
            is_inexact ? term_times(x, 1 / q->scale) : term_div(x, term_number(x, q->scale));
    /* Only a power of two leaves exact ties, which must be broken before the zero point. */
    const bool has_ties = !is_inexact || frexp(q->scale, &(int){0}) == 0.5;
    if (has_ties && q->zero_point != 0)
        y = (affine){term_unary(IR_round, value_of(y))};
    y.offset = sum_of(y.offset, q->zero_point != 0 ? term_number(x, q->zero_point) : NULL);
    return term_round_to(value_of(y), q->type);
}

term *recognize_quantization(term *x, term *scale, term *zero_point, element_type type)
{
    if (x->type != anydnn_f32 || x->is_constant || !is_byte(type) || scale->kind != TERM_FILL ||
        !(scale->p.fill > 0x1p-60 && scale->p.fill < 0x1p60) ||
        (zero_point && zero_point->kind != TERM_FILL))
        return NULL;
    return quantize_with(&(quantizer){scale->p.fill, zero_point ? zero_point->p.fill : 0, type}, x,
                         0);
}
