#include "ops/attributes/quantization.h"

#include "ops/checks.h"
#include "ops/lowering.h"

#include <math.h>

enum { KINDS = DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS };

/* Groups are on the last two axes. */
static int64_t group_length(const quantization *q, int rank, int axis)
{
    const int which = axis - (rank - q->group_rank);
    return which >= 0 && q->mask >> axis & 1 ? q->groups[which] : 1;
}

static status count_parameters(const quantization *q, const tensor *t, int64_t *count)
{
    tensor groups = *t;
    for (int axis = 0; axis < t->rank; axis++) {
        const int64_t length = group_length(q, t->rank, axis);
        if (!(q->mask >> axis & 1))
            groups.dims[axis] = 1;
        else if (t->dims[axis] != DNNL_RUNTIME_DIM_VAL && t->dims[axis] % length)
            return decline("%s is for groups of %" PRId64 ", which do not divide axis %d of %s",
                           role_of(q->key).text, length, axis, tensor_shape(t).text);
        else if (t->dims[axis] != DNNL_RUNTIME_DIM_VAL)
            groups.dims[axis] /= length;
    }
    *count = tensor_elements(&groups);
    return dnnl_success;
}

static status accept(operation *op, int kind, int key, int mask, unsigned flags)
{
    const quantization *q = attributes_quantization(&op->attributes, kind | key);
    if (!q || !operation_argument(op, key))
        return dnnl_success;
    const tensor *described = operation_tensor(op, key);
    if (q->mask & ~mask & ((1 << described->rank) - 1))
        return decline("%s has mask %d, which is not within %d", role_of(q->key).text, q->mask,
                       mask);
    int64_t count;
    tensor t;
    TRY(count_parameters(q, described, &count));
    TRY(q->on_host ? tensor_host_scalar(&t, q->type)
                   : tensor_from_strides(&t, 1, &count, q->type, NULL));
    return operation_add(op, q->key, flags | ARGUMENT_UNCOUNTED | ARGUMENT_FLAT, &t);
}

/* The largest value of a type that dynamic scales can fill, or else 0. */
static float largest_value(dtype type)
{
    return type == dnnl_f8_e5m2 ? 57344 : type == dnnl_f8_e4m3 ? 448 : type == dnnl_f4_e2m1 ? 6 : 0;
}

bool has_dynamic_scales(const operation *op)
{
    const quantization *q = attributes_quantization(&op->attributes, SCALES_OF(DNNL_ARG_DST));
    return q && q->mode != dnnl_quantization_mode_static_sazp;
}

static status check_dynamic_scales(const operation *op)
{
    const quantization *q = attributes_quantization(&op->attributes, SCALES_OF(DNNL_ARG_DST));
    const tensor *dst = operation_tensor(op, DNNL_ARG_DST);
    const dtype type = q->mode == dnnl_quantization_mode_dynamic_mx ? dnnl_e8m0 : dnnl_f8_e4m3;
    if (largest_value(dst->type) == 0 || q->type != type)
        return decline("these dynamic scales are %s, of f8 or f4, and not %s of %s",
                       dtype_name(type), dtype_name(q->type), dtype_name(dst->type));
    if (dst->rank < 2 || !q->group_rank || ~q->mask & ((1 << dst->rank) - 1))
        return decline("dynamic scales need groups and every axis, not mask %d", q->mask);
    if (attributes_quantization(&op->attributes, ZERO_POINTS_OF(DNNL_ARG_DST)))
        return decline("dynamic scales go without zero points");
    return dnnl_success;
}

/* Those of an input are given, whatever their mode. */
status accept_scales(operation *op, int key, int mask)
{
    const bool are_computed = key == DNNL_ARG_DST && has_dynamic_scales(op);
    if (are_computed)
        TRY(check_dynamic_scales(op));
    return accept(op, DNNL_ARG_ATTR_SCALES, key, mask, are_computed ? ARGUMENT_OUTPUT : 0);
}

status accept_zero_points(operation *op, int key, int mask)
{
    return accept(op, DNNL_ARG_ATTR_ZERO_POINTS, key, mask, 0);
}

status accept_subtracted_zero_points(operation *op, int key, int mask)
{
    return accept(op, DNNL_ARG_ATTR_ZERO_POINTS, key, mask, ARGUMENT_SUBTRACTED);
}

status accept_precomputed_reductions(operation *op)
{
    if (!operation_argument(op, ZERO_POINTS_OF(DNNL_ARG_WEIGHTS)))
        return dnnl_success;
    return accept(op, DNNL_ARG_ATTR_PRECOMPUTED_REDUCTIONS, DNNL_ARG_SRC, ~0, 0);
}

operand parameters_of(const operation *op, int key, int rank)
{
    const quantization *q = attributes_quantization(&op->attributes, key);
    const tensor *t = operation_tensor(op, key & ~KINDS);
    dnnl_dims_t groups = {0};
    for (int axis = 0; axis < t->rank; axis++)
        groups[axis] = t->dims[axis] / group_length(q, t->rank, axis);
    operand o = operand_spread(operand_of(op, key), rank, groups, q->mask & ((1 << t->rank) - 1));
    for (int axis = 0; axis < t->rank; axis++)
        o = operand_repeat(o, axis, group_length(q, t->rank, axis));
    return o;
}

int64_t parameter_group(const operation *op, int key, int axis)
{
    return group_length(attributes_quantization(&op->attributes, key),
                        operation_tensor(op, key & ~KINDS)->rank, axis);
}

static ir_value apply(expression *e, const operation *op, int key, ir_op formula, ir_value value)
{
    if (!operation_argument(op, key))
        return value;
    return expression_apply(e, formula, value, expression_load(e, parameters_of(op, key, e->rank)));
}

ir_value fuse_scales(expression *e, const operation *op, int key, ir_value value)
{
    return apply(e, op, SCALES_OF(key), IR_mul, value);
}

ir_value fuse_zero_points(expression *e, const operation *op, int key, ir_value value)
{
    return apply(e, op, ZERO_POINTS_OF(key), IR_sub, value);
}

ir_value fuse_load(expression *e, const operation *op, int key)
{
    const ir_value stored = expression_load(e, operand_of(op, key));
    return fuse_scales(e, op, key, fuse_zero_points(e, op, key, stored));
}

static ir_value clip(expression *e, ir_value value, float low, float high)
{
    return expression_eltwise(e, dnnl_eltwise_clip, value, low, high);
}

ir_value fuse_quantization(expression *e, const operation *op, ir_value value)
{
    if (!has_dynamic_scales(op)) {
        value = apply(e, op, SCALES_OF(DNNL_ARG_DST), IR_div, value);
        return apply(e, op, ZERO_POINTS_OF(DNNL_ARG_DST), IR_add, value);
    }
    /* The scale of a group of zeros is subnormal, and a device may take it for zero. */
    const ir_value scaled = apply(e, op, SCALES_OF(DNNL_ARG_DST), IR_div, value);
    const float largest = largest_value(operation_tensor(op, DNNL_ARG_DST)->type);
    return clip(e, expression_apply(e, IR_select, scaled, value, value), -largest, largest);
}

static ir_value fitting_scale(expression *e, ir_value peak, dtype type, float largest)
{
    if (type == dnnl_e8m0)
        return expression_times(e, peak, ldexpf(1, -ilogbf(largest)));
    const ir_value ratio = expression_apply(e, IR_div, peak, expression_constant(e, largest));
    const ir_value scale = clip(e, ratio, 0x1p-9F, largest_value(type));
    return expression_apply(e, IR_select, scale, expression_constant(e, 1), peak);
}

status lower_dynamic_scales(const operation *op, stage_list *l, operand values)
{
    const quantization *q = attributes_quantization(&op->attributes, SCALES_OF(DNNL_ARG_DST));
    const int64_t columns = values.dims[values.rank - 1];
    const int64_t dims[] = {operand_elements(&values) / columns / q->groups[0], q->groups[0],
                            columns / q->groups[1], q->groups[1]};
    const int within_group = 1 << 1 | 1 << 3;
    NEW(expression, e);
    expression_begin(e, COUNT(dims), dims);
    e->is_helper = true;
    const ir_value x = expression_load(e, operand_spread(values, e->rank, dims, ~0));
    const ir_value peak = expression_reduce(e, IR_max, expression_apply(e, IR_abs, x));
    const float largest = largest_value(operation_tensor(op, DNNL_ARG_DST)->type);
    expression_store(e, operand_spread(operand_of(op, q->key), e->rank, dims, ~within_group),
                     fitting_scale(e, peak, q->type, largest));
    return lower_reduce(l, e, within_group);
}
