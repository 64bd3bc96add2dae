/* Reduces the axes that have length 1 in the destination. */
#include "core/integers.h"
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
        return safe_norm(e, &op->settings, x, src.type, terms);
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
