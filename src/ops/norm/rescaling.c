#include "ops/norm/rescaling.h"

#include "ir/range_check.h"

#include <math.h>

bool has_wide_range(dtype type)
{
    return type == dnnl_f64 || type == dnnl_f32 || type == dnnl_bf16 || type == dnnl_e8m0;
}

/* A tensor has at most 2^40 elements. */
ir_value shrink(expression *e, ir_value x)
{
    return expression_times(e, x, WINDOW_SHRINK);
}

ir_value grow(expression *e, ir_value x)
{
    return expression_times(e, x, 1 / WINDOW_SHRINK);
}

static ir_value is_finite(expression *e, ir_value x)
{
    return expression_apply(e, IR_lt, expression_apply(e, IR_abs, x),
                            expression_constant(e, INFINITY));
}

void safe_sums(expression *e, ir_value *values, int count, dtype type)
{
    ir_value terms[IR_MAX_REDUCTIONS], all = 0;
    for (int i = 0; i < count; i++) {
        terms[i] = values[i];
        values[i] = expression_reduce(e, IR_add, terms[i]);
        all = i ? expression_apply(e, IR_add, all, values[i]) : values[i];
    }
    if (!has_wide_range(type))
        return;
    ir_check_range(&e->program, all, 0);
    for (int i = 0; i < count; i++) {
        ir_value redone = grow(e, expression_reduce(e, IR_add, shrink(e, terms[i])));
        /* Small terms would vanish, in a sum that only shares the check of one that overflowed. */
        if (count > 1)
            redone = expression_apply(e, IR_select, values[i], redone, is_finite(e, values[i]));
        values[i] = ir_if_out_of_range(&e->program, redone, values[i]);
    }
}

ir_value safe_sum(expression *e, ir_value x, dtype type)
{
    safe_sums(e, &x, 1, type);
    return x;
}

ir_value safe_mean(expression *e, ir_value x, dtype type, int64_t terms)
{
    const ir_value count = expression_constant(e, (double)terms);
    const ir_value sum = expression_reduce(e, IR_add, x);
    const ir_value mean = expression_apply(e, IR_div, sum, count);
    if (!has_wide_range(type))
        return mean;
    ir_check_range(&e->program, sum, 0);
    const ir_value shrunk = expression_reduce(e, IR_add, shrink(e, x));
    const ir_value grown = grow(e, expression_apply(e, IR_div, shrunk, count));
    /* Rounding alone would take the mean of the largest floats to infinity. */
    const ir_value peak = expression_reduce(e, IR_max, expression_apply(e, IR_abs, x));
    const ir_value kept = expression_apply(e, IR_clip, grown, expression_times(e, peak, -1), peak);
    return ir_if_out_of_range(&e->program, kept, mean);
}

/* The fallback adds up the factors' exponents, which is exact, and the logarithms of the rest. */
ir_value safe_product(expression *e, ir_value x)
{
    const ir_value product = expression_reduce(e, IR_mul, x);
    ir_check_range(&e->program, product, LEAST_SAFE_MEAN);
    const ir_value magnitude = expression_apply(e, IR_abs, x);
    const ir_value exponent =
        expression_apply(e, IR_exponent, expression_times(e, magnitude, sqrtf(2)));
    const ir_value near_one =
        expression_apply(e, IR_ldexp, magnitude, expression_times(e, exponent, -1));
    const ir_value exponents = expression_reduce(e, IR_add, exponent);
    const ir_value logarithms = expression_reduce(e, IR_add, expression_apply(e, IR_log, near_one));
    const ir_value sign = expression_reduce(e, IR_mul, expression_apply(e, IR_abs_derivative, x));

    /* The clipping keeps an infinite sum from being taken from itself. */
    const ir_value log_2 = expression_apply(e, IR_log, expression_constant(e, 2));
    const ir_value doublings = expression_apply(e, IR_div, logarithms, log_2);
    const ir_value whole = expression_parametric(
        e, IR_clip, expression_apply(e, IR_round, doublings), -0x1p40F, 0x1p40F);
    const ir_value rest =
        expression_apply(e, IR_sub, logarithms, expression_apply(e, IR_mul, whole, log_2));
    const ir_value fraction = expression_apply(e, IR_mul, sign, expression_apply(e, IR_exp, rest));
    const ir_value rebuilt =
        expression_apply(e, IR_ldexp, fraction, expression_apply(e, IR_add, exponents, whole));
    return ir_if_out_of_range(&e->program, rebuilt, product);
}

static bool floors(const operation_settings *s)
{
    return s->algorithm == dnnl_reduction_norm_lp_max ||
           s->algorithm == dnnl_reduction_norm_lp_power_p_max;
}

static ir_value with_epsilon(expression *e, const operation_settings *s, ir_value sum,
                             ir_value epsilon)
{
    return expression_apply(e, floors(s) ? IR_max : IR_add, sum, epsilon);
}

/* (magnitude / peak)^p. The peak's own is exactly 1, even if that is zero or infinite. */
static ir_value relative_power(expression *e, ir_value magnitude, ir_value peak, float p)
{
    const ir_value ratio = expression_apply(e, IR_div, magnitude, peak);
    const ir_value is_peak = expression_apply(e, IR_eq, magnitude, peak);
    return expression_power(
        e, expression_apply(e, IR_select, expression_constant(e, 1), ratio, is_peak), p);
}

/* In units of the largest magnitude, among which the root of epsilon counts. */
static ir_value rescaled_norm(expression *e, const operation_settings *s, ir_value magnitude)
{
    const ir_value root = expression_constant(e, pow(fabsf(s->epsilon), 1.0 / s->p));
    const ir_value peak =
        expression_apply(e, IR_max, expression_reduce(e, IR_max, magnitude), root);
    ir_value sum = expression_reduce(e, IR_add, relative_power(e, magnitude, peak, s->p));
    if (s->epsilon != 0)
        sum = with_epsilon(
            e, s, sum,
            expression_times(e, relative_power(e, root, peak, s->p), copysignf(1, s->epsilon)));
    return expression_apply(e, IR_mul, peak, expression_power(e, sum, 1.0 / s->p));
}

ir_value safe_norm(expression *e, const operation_settings *s, ir_value x, dtype type,
                   int64_t terms)
{
    const bool takes_root =
        s->algorithm == dnnl_reduction_norm_lp_max || s->algorithm == dnnl_reduction_norm_lp_sum;
    const ir_value magnitude = expression_apply(e, IR_abs, x);
    const ir_value sum =
        expression_reduce(e, IR_add, expression_power(e, s->p == 2 ? x : magnitude, s->p));
    const ir_value total = with_epsilon(e, s, sum, expression_constant(e, s->epsilon));
    if (!takes_root || s->p == 1)
        return total;
    const ir_value root = expression_power(e, total, 1.0 / s->p);
    if (s->p <= 2 && !has_wide_range(type))
        return root;
    ir_check_range(&e->program, total, LEAST_SAFE_MEAN * (float)terms);
    return ir_if_out_of_range(&e->program, rescaled_norm(e, s, magnitude), root);
}
