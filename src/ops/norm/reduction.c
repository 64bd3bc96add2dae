/* Reduces the axes that have length 1 in the destination. */
#include "core/integers.h"
#include "ir/range_check.h"
#include "ops/attributes/post_ops.h"
#include "ops/checks.h"
#include "ops/lowering.h"
#include "ops/norm/rescaling.h"

#include <math.h>

static bool is_norm(dnnl_alg_kind_t algorithm)
{
    return algorithm >= dnnl_reduction_norm_lp_max;
}

static int reduced_axes(const operation *op)
{
    const tensor *src = operation_tensor(op, DNNL_ARG_SRC),
                 *dst = operation_tensor(op, DNNL_ARG_DST);
    int mask = 0;
    for (int axis = 0; axis < src->rank; axis++)
        mask |= (src->dims[axis] != dst->dims[axis]) << axis;
    return mask;
}

static status resolve(operation *op)
{
    const operation_settings *s = &op->settings;
    TRY(check_algorithm(op, dnnl_reduction_max, dnnl_reduction_min, dnnl_reduction_sum,
                        dnnl_reduction_mul, dnnl_reduction_mean, dnnl_reduction_norm_lp_max,
                        dnnl_reduction_norm_lp_sum, dnnl_reduction_norm_lp_power_p_max,
                        dnnl_reduction_norm_lp_power_p_sum));
    if (is_norm(s->algorithm) && !(s->p >= 1 && isfinite(s->p)))
        return invalid("a norm needs a finite p of at least 1, not %g", s->p);
    TRY(check_layout(op, DNNL_ARG_SRC));
    TRY(check_broadcast(op, DNNL_ARG_DST, DNNL_ARG_SRC));
    if (!reduced_axes(op))
        return invalid("the source and the destination are both %s, so no axis is reduced",
                       tensor_shape(operation_tensor(op, DNNL_ARG_SRC)).text);
    choose_like(op, DNNL_ARG_DST, DNNL_ARG_SRC);
    return dnnl_success;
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

static ir_value norm(expression *e, const operation_settings *s, ir_value x, dtype type,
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

static ir_value reduce(expression *e, const operation *op)
{
    const operand src = operand_of(op, DNNL_ARG_SRC), dst = operand_of(op, DNNL_ARG_DST);
    const int64_t terms = operand_elements(&src) / max64(1, operand_elements(&dst));
    const ir_value x = expression_load(e, src);
    switch (op->settings.algorithm) {
    case dnnl_reduction_max:
        return expression_reduce(e, IR_max, x);
    case dnnl_reduction_min:
        return expression_reduce(e, IR_min, x);
    case dnnl_reduction_sum:
        return safe_sum(e, x, src.type);
    case dnnl_reduction_mul:
        /* Integers saturate. */
        if (dtype_is_integer(src.type) && dtype_is_integer(dst.type) &&
            !op->attributes.post_ops.count)
            return expression_reduce(e, IR_mul, x);
        return safe_product(e, x);
    case dnnl_reduction_mean:
        return safe_mean(e, x, src.type, terms);
    default:
        return norm(e, &op->settings, x, src.type, terms);
    }
}

static status lower(const operation *op, stage_list *l)
{
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_SRC);
    fuse_store(e, op, reduce(e, op));
    return lower_reduce(l, e, reduced_axes(op));
}

const operation_type reduction_operation = {
    .kind = dnnl_reduction,
    .name = "reduction",
    .answers = ANSWERS(alg_kind) | ANSWERS(p_f32) | ANSWERS(epsilon_f32),
    .serves = SERVES_POST_OPS,
    .resolve = resolve,
    .lower = lower,
};
