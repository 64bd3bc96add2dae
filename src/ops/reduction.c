/* Folds the axes that have length 1 in the destination. */
#include "ops/checks.h"
#include "ops/fusion.h"
#include "ops/lowering.h"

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

static ir_value norm(expression *e, const operation_settings *s, ir_value x)
{
    const bool floors = s->algorithm == dnnl_reduction_norm_lp_max ||
                        s->algorithm == dnnl_reduction_norm_lp_power_p_max;
    const bool takes_root =
        s->algorithm == dnnl_reduction_norm_lp_max || s->algorithm == dnnl_reduction_norm_lp_sum;
    const ir_value term = expression_power(e, expression_apply(e, IR_abs, x), s->p);
    const ir_value sum = expression_reduce(e, IR_add, term);
    const ir_value total =
        expression_apply(e, floors ? IR_max : IR_add, sum, expression_constant(e, s->epsilon));
    return takes_root ? expression_power(e, total, 1 / s->p) : total;
}

static status lower(const operation *op, planner *p)
{
    const dnnl_alg_kind_t algorithm = op->settings.algorithm;
    const operand src = operand_of(op, DNNL_ARG_SRC), dst = operand_of(op, DNNL_ARG_DST);
    const ir_op fold = algorithm == dnnl_reduction_max   ? IR_max
                       : algorithm == dnnl_reduction_min ? IR_min
                       : algorithm == dnnl_reduction_mul ? IR_mul
                                                         : IR_add;
    expression e;
    expression_begin_over(&e, op, DNNL_ARG_SRC);
    const ir_value x = expression_load(&e, src);
    ir_value y = is_norm(algorithm) ? norm(&e, &op->settings, x) : expression_reduce(&e, fold, x);
    if (algorithm == dnnl_reduction_mean) {
        const int64_t terms = operand_elements(&src) / operand_elements(&dst);
        y = expression_apply(&e, IR_div, y, expression_constant(&e, (float)terms));
    }
    fuse_store(&e, op, y);
    return lower_reduce(p, &e, reduced_axes(op));
}

const operation_type reduction_operation = {
    .kind = dnnl_reduction,
    .name = "reduction",
    .answers = ANSWERS(alg_kind) | ANSWERS(p_f32) | ANSWERS(epsilon_f32),
    .serves = SERVES_POST_OPS,
    .resolve = resolve,
    .lower = lower,
};
