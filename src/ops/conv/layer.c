#include "ops/conv/layer.h"

#include "ops/attributes/post_ops.h"
#include "ops/checks.h"
#include "ops/conv/layer_zero_points.h"
#include "ops/lowering.h"
#include "ops/norm/rescaling.h"

enum { WEIGHT_SCALES = DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS };

static int either(const operation *op, int gradient, int key)
{
    return operation_argument(op, gradient) ? gradient : key;
}

layer_keys layer_keys_of(const operation *op)
{
    return (layer_keys){either(op, DNNL_ARG_DIFF_SRC, DNNL_ARG_SRC),
                        either(op, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_WEIGHTS),
                        either(op, DNNL_ARG_DIFF_BIAS, DNNL_ARG_BIAS),
                        either(op, DNNL_ARG_DIFF_DST, DNNL_ARG_DST)};
}

status resolve_layer(operation *op, int channel_axes)
{
    const layer_keys keys = layer_keys_of(op);
    const int64_t channels = operation_tensor(op, keys.dst)->dims[1];
    TRY(check_dims(op, keys.bias, 1, &channels));
    choose_row_major(op, keys.bias);
    if (keys.dst == DNNL_ARG_DIFF_DST)
        return dnnl_success;

    TRY(check_forward(op));
    TRY(accept_scales(op, DNNL_ARG_SRC, 1 << 0));
    TRY(accept_scales(op, DNNL_ARG_WEIGHTS, (1 << channel_axes) - 1));
    const int64_t count = operation_tensor(op, WEIGHT_SCALES)->dims[0];
    if (count > 1 && count != channels)
        return decline("the weights have %" PRId64 " scales for %" PRId64 " channels", count,
                       channels);
    TRY(accept_subtracted_zero_points(op, DNNL_ARG_SRC, ~0));
    TRY(accept_subtracted_zero_points(op, DNNL_ARG_WEIGHTS, ~0));
    TRY(accept_zero_points(op, DNNL_ARG_DST, ~0));
    return accept_scales(op, DNNL_ARG_DST, ~0);
}

static ir_value apply_by_channel(expression *e, const operation *op, int key, ir_op formula,
                                 ir_value value)
{
    if (!operation_argument(op, key))
        return value;
    const operand vector = operand_along(operand_of(op, key), e->rank, 1);
    return expression_apply(e, formula, value, expression_load(e, vector));
}

void layer_epilogue(expression *e, const operation *op)
{
    if (operation_argument(op, DNNL_ARG_DIFF_SRC)) {
        expression_begin_storing(e, operand_of(op, DNNL_ARG_DIFF_SRC));
        return;
    }
    expression_begin_over(e, op, DNNL_ARG_DST);
    ir_value value = fuse_scales(e, op, DNNL_ARG_SRC, corrected_sum(e, op));
    value = apply_by_channel(e, op, WEIGHT_SCALES, IR_mul, value);
    fuse_store(e, op, apply_by_channel(e, op, DNNL_ARG_BIAS, IR_add, value));
}

status lower_bias_gradient(const operation *op, stage_list *l)
{
    if (!operation_argument(op, DNNL_ARG_DIFF_BIAS))
        return dnnl_success;
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_DIFF_DST);
    const ir_value gradient = expression_load(e, operand_of(op, DNNL_ARG_DIFF_DST));
    expression_store(e, operand_along(operand_of(op, DNNL_ARG_DIFF_BIAS), e->rank, 1),
                     safe_sum(e, gradient, operation_tensor(op, DNNL_ARG_DIFF_DST)->type));
    return lower_reduce(l, e, ~(1 << 1));
}
