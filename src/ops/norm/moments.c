#include "ops/norm/moments.h"

#include "core/integers.h"
#include "ir/range_check.h"
#include "ops/norm/rescaling.h"

#include <float.h>
#include <math.h>

static ir_value per_element(expression *e, const row_facts *r, ir_value total)
{
    return expression_apply(e, IR_div, total, expression_constant(e, (double)max64(1, r->length)));
}

ir_value plain_mean(expression *e, const row_facts *r, ir_value x)
{
    return per_element(e, r, expression_reduce(e, IR_add, x));
}

/* The deviations from a rough mean give the variance, and also that mean's rounding error. Without
 * the latter, a constant row would be normalised to the error's sign instead of to zero. */
static moments measure(expression *e, const row_facts *r, ir_value x, ir_value rough,
                       ir_value *squares)
{
    const ir_value deviation = r->has_mean ? expression_apply(e, IR_sub, x, rough) : x;
    const ir_value error = r->has_mean ? plain_mean(e, r, deviation) : 0;
    *squares = expression_reduce(e, IR_add, expression_apply(e, IR_square, deviation));
    const ir_value spread = per_element(e, r, *squares);
    if (!r->has_mean)
        return (moments){.variance = spread};
    const ir_value variance =
        expression_apply(e, IR_sub, spread, expression_apply(e, IR_square, error));
    return (moments){.mean = expression_apply(e, IR_add, rough, error),
                     .variance = expression_apply(e, IR_relu, variance)};
}

/* A normal power of two that brings `peak` near 1. Epsilon times its square stays finite. */
static ir_value unit_for(expression *e, const row_facts *r, ir_value peak)
{
    const float limit = r->is_f64 ? DBL_MAX_EXP - 2 : FLT_MAX_EXP - 2;
    const ir_value least = expression_constant(e, sqrtf(fabsf(r->epsilon)));
    const ir_value exponent =
        expression_apply(e, IR_exponent, expression_apply(e, IR_max, peak, least));
    const ir_value opposite =
        expression_parametric(e, IR_clip, expression_times(e, exponent, -1), -limit, limit);
    return expression_apply(e, IR_ldexp, expression_constant(e, 1), opposite);
}

static ir_value unscaled(expression *e, ir_value value, ir_value unit)
{
    return expression_apply(e, IR_div, value, unit);
}

moments measure_rescaled(expression *e, const row_facts *r, ir_value x)
{
    const ir_value high = expression_reduce(e, IR_max, x), low = expression_reduce(e, IR_min, x);
    const ir_value unit =
        unit_for(e, r, expression_apply(e, IR_max, high, expression_times(e, low, -1)));
    const ir_value scaled = expression_apply(e, IR_mul, x, unit);
    /* The clipping gives a constant row a variance of exactly zero. */
    const ir_value rough = r->has_mean ? expression_apply(e, IR_clip, plain_mean(e, r, scaled),
                                                          expression_apply(e, IR_mul, low, unit),
                                                          expression_apply(e, IR_mul, high, unit))
                                       : 0;
    ir_value squares;
    moments m = measure(e, r, scaled, rough, &squares);
    /* Such a row is divided by the root of epsilon alone, which must not vanish with the unit. */
    m.unit = expression_apply(e, IR_select, unit, expression_constant(e, 1), m.variance);
    if (r->has_mean)
        m.mean = expression_apply(e, IR_select, m.mean, unscaled(e, m.mean, unit), m.variance);
    return m;
}

static ir_value inverse_root(expression *e, ir_value x)
{
    return expression_apply(e, IR_div, expression_constant(e, 1), expression_apply(e, IR_sqrt, x));
}

normalizer normalizer_of(expression *e, const row_facts *r, moments m)
{
    const ir_value factor = inverse_root(e, expression_plus(e, m.variance, r->epsilon));
    return (normalizer){.fixed_unit = 1, .mean = m.mean, .factor = factor};
}

normalizer choose_normalizer(expression *e, const row_facts *r, moments rescaled, moments m)
{
    ir_program *program = &e->program;
    normalizer n = {.unit = ir_if_out_of_range(program, rescaled.unit, expression_constant(e, 1))};
    if (r->has_mean)
        n.mean = ir_if_out_of_range(program, rescaled.mean, m.mean);
    const ir_value variance = ir_if_out_of_range(program, rescaled.variance, m.variance);
    const ir_value epsilon =
        times_unit(e, &n, times_unit(e, &n, expression_constant(e, r->epsilon)));
    n.factor = inverse_root(e, expression_apply(e, IR_add, variance, epsilon));
    return n;
}

normalizer measure_moments(expression *e, const row_facts *r, ir_value x, moments *statistics)
{
    return measure_moments_about(e, r, x, r->has_mean ? plain_mean(e, r, x) : 0, statistics);
}

normalizer measure_moments_about(expression *e, const row_facts *r, ir_value x, ir_value rough,
                                 moments *statistics)
{
    ir_value squares;
    const moments m = measure(e, r, x, rough, &squares);
    if (statistics)
        *statistics = m;
    if (!r->is_wide)
        return normalizer_of(e, r, m);
    /* Beside an ordinary epsilon, squares that underflow count for nothing. */
    const bool needs_tiny_squares = r->epsilon < LEAST_SAFE_MEAN;
    ir_check_range(&e->program, squares,
                   needs_tiny_squares ? LEAST_SAFE_MEAN * (float)r->length : 0);
    const moments rescaled = measure_rescaled(e, r, x);
    const normalizer n = choose_normalizer(e, r, rescaled, m);
    if (!statistics)
        return n;
    const ir_value unit = rescaled.unit;
    const ir_value variance = unscaled(e, unscaled(e, rescaled.variance, unit), unit);
    statistics->variance = ir_if_out_of_range(&e->program, variance, m.variance);
    if (r->has_mean)
        statistics->mean =
            ir_if_out_of_range(&e->program, unscaled(e, rescaled.mean, unit), m.mean);
    return n;
}

ir_value times_unit(expression *e, const normalizer *n, ir_value value)
{
    return n->fixed_unit != 0 ? expression_times(e, value, n->fixed_unit)
                              : expression_apply(e, IR_mul, value, n->unit);
}

ir_value apply_normalizer(expression *e, const row_facts *r, const normalizer *n, ir_value x)
{
    x = times_unit(e, n, x);
    if (r->has_mean)
        x = expression_apply(e, IR_sub, x, n->mean);
    return expression_apply(e, IR_mul, x, n->factor);
}
