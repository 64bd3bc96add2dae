/* The mean and the variance of a row, and the numbers that normalise it. */
#pragma once

#include "lower/expression.h"

typedef struct {
    int64_t length;
    float epsilon;
    bool has_mean;
    bool is_wide; /* its sums can overflow or underflow */
    bool is_f64;
} row_facts;

/* Those of x * unit. */
typedef struct {
    ir_value unit, mean, variance;
} moments;

/* A row is normalised as (x * unit - mean) * factor. The unit is a power of two that keeps all of
 * this in range, and the inverse deviation is factor * unit. RMS normalisation has no mean. */
typedef struct {
    float fixed_unit; /* 0 if rows differ in it */
    ir_value unit, mean, factor;
} normalizer;

/* With no regard for overflow. */
ir_value plain_mean(expression *e, const row_facts *r, ir_value x);
/* Reduces the rows of `x`. Unless it is null, `statistics` gets the moments of `x` itself. */
normalizer measure_moments(expression *e, const row_facts *r, ir_value x, moments *statistics);
/* The same in one pass, from a `rough` mean that is within a few deviations of the true one. */
normalizer measure_moments_about(expression *e, const row_facts *r, ir_value x, ir_value rough,
                                 moments *statistics);
/* The fallback of a range check: those of a row that is first brought near 1. */
moments measure_rescaled(expression *e, const row_facts *r, ir_value x);

normalizer normalizer_of(expression *e, const row_facts *r, moments m);
/* By the range check. */
normalizer choose_normalizer(expression *e, const row_facts *r, moments rescaled, moments m);

ir_value times_unit(expression *e, const normalizer *n, ir_value value);
ir_value apply_normalizer(expression *e, const row_facts *r, const normalizer *n, ir_value x);
