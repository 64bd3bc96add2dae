/* Elementwise terms. Their operands broadcast. Between two casts, arithmetic on narrow reals may
 * be done in f32. */
#pragma once

#include "graph/terms/term.h"

/* Of `type`, whatever its operands' are. Unused operands are null. */
term *term_formula(ir_op op, element_type type, term *x, term *y, term *z);
/* These three have the type of `x`. A result that leaves an integer type is not brought back. */
term *term_unary(ir_op op, term *x);
term *term_binary(ir_op op, term *x, term *y);
/* A formula of `x`, and of as many of alpha and beta as it has operands for. */
term *term_parametric(ir_op op, term *x, double alpha, double beta);
term *term_compare(ir_op op, term *x, term *y);
term *term_select(term *condition, term *x, term *y);

#define term_add(x, y) term_binary(IR_add, x, y)
#define term_sub(x, y) term_binary(IR_sub, x, y)
#define term_mul(x, y) term_binary(IR_mul, x, y)
#define term_div(x, y) term_binary(IR_div, x, y)
#define term_and(x, y) term_binary(IR_min, x, y)
#define term_or(x, y) term_binary(IR_max, x, y)
/* These two return `x` for a factor of 1 or an addend of 0. */
term *term_times(term *x, double factor);
term *term_plus(term *x, double addend);
/* Compares with a number. */
term *term_is(ir_op op, term *x, double value);
term *term_inverse_root(term *x);

/* IR_CAST, under the casts below. */
term *term_convert(term *x, element_type type, dtype rounds_to);
/* Reals are truncated on the way to integers, and integers wrap. */
term *term_cast(term *x, element_type type);
/* Rounds to nearest even, and saturates. */
term *term_round_to(term *x, element_type type);
/* Clips to the finite values of `type`, if that is an 8-bit float. */
term *term_within_f8(term *x, element_type type);
/* The same values under another type, which holds them. */
term *term_retype(term *x, element_type type);
/* The same values in a term that is no view. */
term *term_copy(term *x);
/* The same constant images, which will then lie so. */
term *term_with_channels_last(term *images);
/* Arithmetic whose steps may leave a type goes between these two. It is then done in f32, f64 or
 * s64. Integers wrap on the way back, and reals are rounded when they are stored. */
term *term_widen(term *x);
term *term_narrow(term *x, element_type type);

/* For a type that type_is_packed(): from a caller's bytes, and back. */
term *term_unpack(term *bytes, element_type type, shape s);
term *term_pack(term *x);

/* For matching. These see through reshapes, so what they give may have any shape. */

/* `t` if it is this formula, and else null. `t` may be null. */
term *term_as(term *t, ir_op op);
bool term_is_number(const term *t, double value);
/* The x of x * factor, or else null. */
term *term_factor_of(term *t, double factor);
