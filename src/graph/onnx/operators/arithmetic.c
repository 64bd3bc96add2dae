/* Elementwise arithmetic, comparisons, logic and casts. */
#include "graph/onnx/call.h"

#include <math.h>

static void unary(call *c)
{
    c->out[0] = term_unary(c->variant, c->in[0]);
}

/* For a formula whose result may leave an integer type. */
static term *wrapping(ir_op op, term *x, term *y)
{
    if (!type_is_whole(x->type))
        return term_formula(op, x->type, x, y, NULL);
    return term_narrow(term_formula(op, anydnn_s64, x, y, NULL), x->type);
}

static void arithmetic(call *c)
{
    const ir_op op =
        c->variant == IR_div && type_is_whole(c->in[0]->type) ? IR_quotient : c->variant;
    c->out[0] = c->in[0];
    for (int i = 1; i < c->count; i++)
        c->out[0] = wrapping(op, c->out[0], c->in[i]);
}

/* For one whose result stays in the type. */
/* Only Max and Min take more than two, and repeats do not change them. */
static bool repeats_recent_input(const call *c, int index)
{
    enum { REMEMBERED = 16 };
    for (int i = index - 1; i >= 0 && i >= index - REMEMBERED; i--)
        if (c->in[i] == c->in[index])
            return true;
    return false;
}

static void closed(call *c)
{
    c->out[0] = c->in[0];
    for (int i = 1; i < c->count; i++)
        if (c->count == 2 || !repeats_recent_input(c, i))
            c->out[0] = term_binary(c->variant, c->out[0], c->in[i]);
}

static void mean(call *c)
{
    term *sum = term_widen(c->in[0]);
    for (int i = 1; i < c->count; i++)
        sum = term_add(sum, c->in[i]);
    c->out[0] = term_div(sum, term_number(sum, c->count));
}

static void absolute(call *c)
{
    c->out[0] = wrapping(IR_abs, c->in[0], NULL);
}

static void negate(call *c)
{
    c->out[0] = wrapping(IR_mul, c->in[0], term_number(c->in[0], -1));
}

static void sign(call *c)
{
    term *x = c->in[0];
    c->out[0] = term_select(term_is(IR_gt, x, 0), term_number(x, 1),
                            term_select(term_is(IR_lt, x, 0), term_number(x, -1), x));
}

static void reciprocal(call *c)
{
    c->out[0] = term_div(term_number(c->in[0], 1), c->in[0]);
}

/* By squaring. A negative exponent leaves only the powers of 1 and -1. */
static term *integer_power(term *base, term *exponent)
{
    enum { EXPONENT_BITS = 6 }; /* more would take any other base past 64 bits */
    term *x = term_widen(base), *one = term_number(x, 1), *power = one;
    exponent = term_widen(exponent);
    term *vanishes =
        term_and(term_is(IR_lt, exponent, 0), term_is(IR_ne, term_unary(IR_abs, x), 1));
    vanishes = term_or(vanishes, term_and(term_is(IR_ne, exponent, 0), term_is(IR_eq, x, 0)));
    for (int bit = 0; bit < EXPONENT_BITS; bit++, x = term_unary(IR_square, x))
        power = term_mul(power,
                         term_select(term_parametric(IR_bit_and, exponent, 1 << bit, 0), x, one));
    return term_narrow(term_select(vanishes, term_number(x, 0), power), base->type);
}

static void power(call *c)
{
    term *x = c->in[0], *y = c->in[1];
    const shape s = broadcast_shapes(c->graph, &x->shape, &y->shape);
    const double exponent = y->is_constant && term_count(y) == 1 ? term_reals(y)[0] : NAN;
    if (exponent == 2)
        x = wrapping(IR_square, x, NULL);
    else if (exponent == 3)
        x = wrapping(IR_mul, wrapping(IR_square, x, NULL), x);
    else if (type_is_whole(x->type) && type_is_whole(y->type))
        x = integer_power(x, y);
    else if (type_is_whole(x->type))
        x = term_formula(IR_pow, anydnn_f64, term_cast(x, anydnn_f64), term_number(y, 1), y);
    else if (fabs(exponent) == 0.5)
        x = exponent > 0 ? term_unary(IR_sqrt, x) : term_inverse_root(x);
    else if (exponent != 1)
        x = term_formula(IR_pow, x->type, x, term_number(x, 1), y);
    c->out[0] = term_broadcast(x, s);
}

static void modulo(call *c)
{
    term *y = c->in[1];
    term *rest = term_binary(type_is_whole(y->type) ? IR_remainder : IR_fmod, c->in[0], y);
    c->out[0] = rest;
    if (integer_attribute(c, "fmod", 0))
        return;
    term *is_negative = term_is(IR_lt, y, 0);
    term *differs = term_compare(IR_ne, term_is(IR_lt, rest, 0), is_negative);
    term *zero = term_select(is_negative, term_number(y, -0.0), term_number(y, 0));
    c->out[0] =
        term_select(term_is(IR_eq, rest, 0), zero, term_select(differs, term_add(rest, y), rest));
}

static void shift(call *c)
{
    const bool goes_left = CHOICE(c, "direction", "RIGHT", "LEFT");
    c->out[0] = wrapping(goes_left ? IR_shift_left : IR_shift_right, c->in[0], c->in[1]);
}

static void complement(call *c)
{
    c->out[0] = wrapping(IR_bit_xor, c->in[0], term_number(term_widen(c->in[0]), -1));
}

static void compare(call *c)
{
    c->out[0] = term_compare(c->variant, c->in[0], c->in[1]);
}

static void is_false(call *c)
{
    c->out[0] = term_is(IR_eq, c->in[0], 0);
}

static void is_nan(call *c)
{
    c->out[0] = term_compare(IR_ne, c->in[0], c->in[0]);
}

static void is_infinite(call *c)
{
    term *x = c->in[0];
    c->out[0] =
        term_or(term_is(IR_eq, x, integer_attribute(c, "detect_positive", 1) ? INFINITY : NAN),
                term_is(IR_eq, x, integer_attribute(c, "detect_negative", 1) ? -INFINITY : NAN));
}

static void where(call *c)
{
    c->out[0] = term_select(c->in[0], c->in[1], c->in[2]);
}

static void clip(call *c)
{
    term *x = c->in[0], *low = attribute_or_input(c, "min", 1),
         *high = attribute_or_input(c, "max", 2);
    low = low ? only_element(low) : NULL;
    high = high ? only_element(high) : NULL;
    if (low && high && low->kind == TERM_FILL && high->kind == TERM_FILL &&
        low->p.fill <= high->p.fill) {
        c->out[0] = term_formula(IR_clip, x->type, x, low, high);
        return;
    }
    x = low ? term_binary(IR_max, x, low) : x;
    c->out[0] = high ? term_binary(IR_min, x, high) : x;
}

static void cast(call *c)
{
    const element_type type = output_type(c, 0);
    c->out[0] = integer_attribute(c, "saturate", 1) ? term_within_f8(c->in[0], type) : c->in[0];
}

/* ONNX leaves open what becomes of a real number outside an integer type, and with 4 bits most
 * numbers are. */
static status check_cast(const node *n)
{
    const bool is_open = node_has_output(n, 0) && facts_of(n->outputs[0].type)->bits < 8 &&
                         !type_is_whole(n->inputs[0].type);
    return is_open ? decline("real numbers are not cast to 4 bits") : dnnl_success;
}

#define UNARY(name, formula)                     \
    {                                            \
        name, 1, "F", 1, "", unary, IR_##formula \
    }

const onnx_operator arithmetic_operators[] = {
    UNARY("Sqrt", sqrt),
    UNARY("Exp", exp),
    UNARY("Log", log),
    UNARY("Erf", erf),
    UNARY("Floor", floor),
    UNARY("Ceil", ceil),
    UNARY("Round", round),
    UNARY("Sin", sin),
    UNARY("Cos", cos),
    UNARY("Tan", tan),
    UNARY("Asin", asin),
    UNARY("Acos", acos),
    UNARY("Atan", atan),
    UNARY("Sinh", sinh),
    UNARY("Cosh", cosh),
    UNARY("Tanh", tanh),
    UNARY("Asinh", asinh),
    UNARY("Acosh", acosh),
    UNARY("Atanh", atanh),
    UNARY("Sigmoid", logistic),
    {"Relu", 1, "N", 1, "", unary, IR_relu},
    {"Abs", 1, "N", 1, "", absolute},
    {"Neg", 1, "N", 1, "", negate},
    {"Sign", 9, "N", 1, "", sign},
    {"Reciprocal", 1, "F", 1, "", reciprocal},
    {"Add", 7, "NN", 1, "", arithmetic, IR_add},
    {"Sub", 7, "NN", 1, "", arithmetic, IR_sub},
    {"Mul", 7, "NN", 1, "", arithmetic, IR_mul},
    {"Div", 7, "NN", 1, "", arithmetic, IR_div},
    {"Sum", 6, "F*", 1, "", arithmetic, IR_add},
    {"Mean", 6, "F*", 1, "", mean},
    {"Max", 6, "N*", 1, "", closed, IR_max},
    {"Min", 6, "N*", 1, "", closed, IR_min},
    {"Pow", 7, "NN", 1, "", power},
    {"Mod", 10, "NN", 1, "fmod", modulo},
    {"Clip", 6, "Nnn", 1, "min max", clip},
    {"BitShift", 11, "WW", 1, "direction=LEFT|RIGHT", shift},
    {"BitwiseAnd", 18, "WW", 1, "", closed, IR_bit_and},
    {"BitwiseOr", 18, "WW", 1, "", closed, IR_bit_or},
    {"BitwiseXor", 18, "WW", 1, "", closed, IR_bit_xor},
    {"BitwiseNot", 18, "W", 1, "", complement},
    {"Equal", 7, "TT", 1, "", compare, IR_eq},
    {"Greater", 7, "NN", 1, "", compare, IR_gt},
    {"GreaterOrEqual", 12, "NN", 1, "", compare, IR_ge},
    {"Less", 7, "NN", 1, "", compare, IR_lt},
    {"LessOrEqual", 12, "NN", 1, "", compare, IR_le},
    {"And", 7, "BB", 1, "", closed, IR_min},
    {"Or", 7, "BB", 1, "", closed, IR_max},
    {"Xor", 7, "BB", 1, "", compare, IR_ne},
    {"Not", 1, "B", 1, "", is_false},
    {"IsNaN", 9, "T", 1, "", is_nan},
    {"IsInf", 10, "T", 1, "detect_negative detect_positive", is_infinite},
    {"Where", 9, "BTT", 1, "", where},
    {"Cast", 6, "T", 1, "to saturate round_mode", cast, 0, check_cast},
    {"CastLike", 15, "TT", 1, "saturate round_mode", cast, 0, check_cast},
    {0},
};
