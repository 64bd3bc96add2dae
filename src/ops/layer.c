#include "ops/layer.h"

#include "ops/checks.h"
#include "ops/fusion.h"

enum { WEIGHT_SCALES = DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS };

status resolve_layer(operation *op, int channel_axes)
{
    const int64_t channels = operation_tensor(op, DNNL_ARG_DST)->dims[1];
    TRY(check_dims(op, DNNL_ARG_BIAS, 1, &channels));
    choose_row_major(op, DNNL_ARG_BIAS);

    TRY(accept_scales(op, DNNL_ARG_SRC, 1 << 0));
    TRY(accept_scales(op, DNNL_ARG_WEIGHTS, (1 << channel_axes) - 1));
    const int64_t count = operation_tensor(op, WEIGHT_SCALES)->dims[0];
    if (count > 1 && count != channels)
        return decline("the weights have %" PRId64 " scales for %" PRId64 " channels", count,
                       channels);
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
    expression_begin_over(e, op, DNNL_ARG_DST);
    ir_value value = fuse_scales(e, op, DNNL_ARG_SRC, expression_input(e, 0));
    value = apply_by_channel(e, op, WEIGHT_SCALES, IR_mul, value);
    fuse_store(e, op, apply_by_channel(e, op, DNNL_ARG_BIAS, IR_add, value));
}
