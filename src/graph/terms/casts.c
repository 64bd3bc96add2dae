/* Terms that change the type of their elements. */
#include "graph/terms/formulas.h"
#include "graph/terms/views.h"

#include <math.h>

term *term_retype(term *x, element_type type)
{
    if (x->kind == TERM_FILL)
        return term_fill(x->graph, type, x->shape, x->p.fill);
    return x->type == type ? x : term_convert(x, type, dnnl_data_type_undef);
}

term *term_copy(term *x)
{
    return term_intern(
        x->graph, &(term){TERM_FORMULA, x->type, x->shape, OPERANDS(x), .p.formula = {IR_CAST}});
}

term *term_with_channels_last(term *images)
{
    const int last = images->shape.rank - 1;
    return term_move_axis(term_copy(term_move_axis(images, 1, last)), last, 1);
}

term *term_widen(term *x)
{
    if (type_is_whole(x->type))
        return term_retype(x, anydnn_s64);
    return x->type == anydnn_f64 ? x : term_retype(x, anydnn_f32);
}

term *term_round_to(term *x, element_type type)
{
    x = term_convert(x, type, stored_type(type));
    return type_is_packed(type) ? term_parametric(IR_clip, x, lowest_of(type), highest_of(type))
                                : x;
}

static term *wrap_to(term *x, element_type type)
{
    const double lowest = lowest_of(type);
    term *raised = term_plus(term_retype(x, anydnn_s64), -lowest);
    term *masked = term_parametric(IR_bit_and, raised, highest_of(type) - lowest, 0);
    return term_retype(term_plus(masked, lowest), type);
}

term *term_narrow(term *x, element_type type)
{
    return type_is_whole(type) ? term_cast(x, type) : term_retype(x, type);
}

static bool holds(element_type type, element_type other)
{
    if (type_is_whole(type))
        return lowest_of(type) <= lowest_of(other) && highest_of(type) >= highest_of(other);
    return other == anydnn_bool || facts_of(type)->bits >= 2 * facts_of(other)->bits;
}

/* A step has these exactly, and rounds them once when real arithmetic takes them. */
static bool is_integer_sum(term *x)
{
    const term_kind kind = term_unshaped(x)->kind;
    return x->type == anydnn_s32 &&
           (kind == TERM_PRODUCT || kind == TERM_CONVOLUTION || term_as(x, IR_less_product));
}

term *term_cast(term *x, element_type type)
{
    if (type == x->type)
        return x;
    if (type == anydnn_bool)
        return term_is(IR_ne, x, 0);
    if (type_is_whole(type) && !type_is_whole(x->type)) {
        x = term_round_to(term_unary(IR_trunc, x), type == anydnn_s32 ? type : anydnn_s64);
        return term_cast(x, type);
    }
    if (x->type == anydnn_bool || holds(type, x->type) || (type == anydnn_f32 && is_integer_sum(x)))
        return term_retype(x, type);
    if (type_is_whole(type))
        return wrap_to(x, type);
    /* The first cast keeps the arithmetic before it in integers. */
    if (type_is_whole(x->type) && x->kind != TERM_ARGUMENT)
        x = term_convert(x, x->type, dnnl_s64);
    return term_round_to(x, type);
}

/* Nibbles go through f32, and each half of the bytes apart, since that is what vectorises. */
static term *unpack_nibbles(term *bytes, element_type type, int64_t count)
{
    term *x = term_along(term_retype(bytes, anydnn_f32), 2, 0);
    term *high = term_unary(IR_floor, term_times(x, 1.0 / 16));
    term *halves[] = {term_sub(x, term_times(high, 16)), high};
    for (int i = 0; i < 2; i++) {
        if (facts_of(type)->is_signed)
            halves[i] =
                term_select(term_is(IR_ge, halves[i], 8), term_plus(halves[i], -16), halves[i]);
        halves[i] = term_retype(halves[i], type);
    }
    return term_part(term_along(term_concat(halves, 2, 1), 1, 0), 0, 0, count);
}

static term *pack_nibbles(term *x)
{
    term *nibbles = term_along(term_retype(x, anydnn_f32), 1, 0);
    if (facts_of(x->type)->is_signed)
        nibbles = term_select(term_is(IR_lt, nibbles, 0), term_plus(nibbles, 16), nibbles);
    term *even = term_pad(nibbles, 0, 0, term_count(x) % 2, term_number(nibbles, 0));
    term *low = term_slice(even, 0, 0, dim(even, 0) / 2, 2);
    term *high = term_slice(even, 0, 1, dim(even, 0) / 2, 2);
    return term_retype(term_add(low, term_times(high, 16)), anydnn_u8);
}

term *term_unpack(term *bytes, element_type type, shape s)
{
    const int bits = facts_of(type)->bits;
    if (bits < 8)
        return term_reshape(unpack_nibbles(bytes, type, shape_count(&s)), s);
    term *digits = term_reshape(term_retype(bytes, anydnn_s64), SHAPE(shape_count(&s), bits / 8));
    term *x = term_part(digits, 1, 0, 1);
    for (int i = 1; i < bits / 8; i++)
        x = term_add(x, term_times(term_part(digits, 1, i, 1), ldexp(1, 8 * i)));
    return term_reshape(wrap_to(x, type), s);
}

term *term_pack(term *x)
{
    const int bits = facts_of(x->type)->bits;
    if (bits < 8)
        return pack_nibbles(x);
    term *shifts = term_times(term_positions(x->graph, SHAPE(bits / 8)), 8);
    x = term_along(term_retype(x, anydnn_s64), 2, 0);
    return wrap_to(term_binary(IR_shift_right, x, shifts), anydnn_u8);
}

term *term_within_f8(term *x, element_type type)
{
    if (type != anydnn_f8_e4m3 && type != anydnn_f8_e5m2)
        return x;
    const double largest = type == anydnn_f8_e4m3 ? 448 : 57344;
    return term_parametric(IR_clip, term_widen(x), -largest, largest);
}
