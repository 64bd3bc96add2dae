/* Reductions whose result is right wherever it is finite, however large or small their terms are.
 * Each takes the one range check (ir/range_check.h) that an expression may have. */
#pragma once

#include "ops/lowering.h"

/* A mean of powers that is at least this large has lost nothing to the terms that underflowed. */
#define LEAST_SAFE_MEAN 0x1p-100F

/* Whether sums of its values, or of their squares, can leave the range of f32. */
bool has_wide_range(dtype type);

/* The sum of `terms` values of `type`, and their mean. */
ir_value safe_sum(expression *e, ir_value x, dtype type);
ir_value safe_mean(expression *e, ir_value x, dtype type, int64_t terms);
/* Replaces each of `values` by its sum. */
void safe_sums(expression *e, ir_value *values, int count, dtype type);
ir_value safe_product(expression *e, ir_value x);
/* By the algorithm, p and epsilon of a reduction primitive. */
ir_value safe_norm(expression *e, const operation_settings *s, ir_value x, dtype type,
                   int64_t terms);

/* No sum of values that were shrunk overflows. Growing undoes it. */
ir_value shrink(expression *e, ir_value x);
ir_value grow(expression *e, ir_value x);
