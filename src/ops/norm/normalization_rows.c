/* Where the three normalisations differ, and what their two directions share. */
#include "core/integers.h"
#include "ops/lowering.h"
#include "ops/norm/normalization.h"
#include "ops/norm/rescaling.h"

#include <string.h>

static const tensor *source(const operation *op)
{
    return operation_tensor(op, DNNL_ARG_SRC);
}

static int64_t channels_per_group(const operation *op)
{
    return source(op)->dims[1] / op->settings.group_size;
}

int channel_axis(const operation *op)
{
    return op->type->kind == dnnl_layer_normalization ? source(op)->rank - 1 : 1;
}

int statistics_dims(const operation *op, dnnl_dims_t dims)
{
    const tensor *src = source(op);
    memcpy(dims, src->dims, sizeof src->dims);
    if (op->type->kind == dnnl_group_normalization) {
        dims[1] = op->settings.group_size;
        return 2;
    }
    if (op->type->kind == dnnl_layer_normalization && src->rank > 1)
        return src->rank - 1;
    dims[0] = op->type->kind == dnnl_batch_normalization ? src->dims[1] : 1;
    return 1;
}

int64_t row_length(const operation *op)
{
    const tensor *src = source(op);
    if (op->type->kind == dnnl_layer_normalization)
        return src->dims[src->rank - 1];
    return product(src->dims + 2, src->rank - 2) *
           (op->type->kind == dnnl_batch_normalization ? src->dims[0] : channels_per_group(op));
}

bool has_wide_source(const operation *op)
{
    return has_wide_range(source(op)->type);
}

status lower_rows(const operation *op, stage_list *l, expression *e)
{
    if (op->type->kind == dnnl_layer_normalization)
        return lower_reduce(l, e, 1 << channel_axis(op));
    if (op->type->kind == dnnl_batch_normalization)
        return lower_reduce(l, e, ~(1 << channel_axis(op)));
    arrangement axes = {0};
    arrange(&axes, 0, e->dims[0], 1);
    arrange(&axes, 1, op->settings.group_size, max64(1, channels_per_group(op)));
    arrange(&axes, 1, channels_per_group(op), 1);
    arrange_whole(&axes, e->dims, 2, e->rank);
    return lower_reduce_arranged(l, e, &axes, 2);
}

operand per_channel(const operation *op, int key)
{
    return operand_along(operand_of(op, key), source(op)->rank, channel_axis(op));
}

operand per_row(const operation *op, operand statistic)
{
    const int rank = source(op)->rank;
    if (op->type->kind == dnnl_batch_normalization)
        return operand_along(statistic, rank, 1);
    while (statistic.rank < rank)
        statistic.dims[statistic.rank++] = 1;
    return op->type->kind == dnnl_layer_normalization
               ? statistic
               : operand_repeat(statistic, 1, channels_per_group(op));
}

ir_value apply_per_channel(expression *e, const operation *op, ir_op formula, ir_value value,
                           int key)
{
    if (!operation_argument(op, key))
        return value;
    return expression_apply(e, formula, value, expression_load(e, per_channel(op, key)));
}

ir_value row_average(expression *e, const operation *op, ir_value total)
{
    return expression_apply(e, IR_div, total,
                            expression_constant(e, (double)max64(1, row_length(op))));
}
