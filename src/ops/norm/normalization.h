/* Batch, layer and group normalisation. They differ only in which elements form a row, that is,
 * share a mean and a variance: a channel, a run along the last axis, or one image's group. */
#pragma once

#include "ops/lowering.h"

static inline bool has_flag(const operation *op, unsigned flags)
{
    return op->settings.flags & flags;
}

/* The axis along which the scale and the shift vary. */
int channel_axis(const operation *op);
/* The shape of the mean and of the variance. Returns its rank. */
int statistics_dims(const operation *op, dnnl_dims_t dims);
int64_t row_length(const operation *op);
/* Whether the statistics of its type can overflow or underflow. */
bool has_wide_source(const operation *op);
/* Runs the reductions of `e`, which has the source's axes, over each row. */
status lower_rows(const operation *op, stage_list *l, expression *e);

/* An argument with a value for each channel, along the source's axes. */
operand per_channel(const operation *op, int key);
/* A tensor of the statistics' shape, along the source's axes. */
operand per_row(const operation *op, operand statistic);

/* The argument's value, or with no such argument, `value` unchanged. */
ir_value apply_per_channel(expression *e, const operation *op, ir_op formula, ir_value value,
                           int key);
/* The sum over a row, as a mean. */
ir_value row_average(expression *e, const operation *op, ir_value total);

status lower_normalization(const operation *op, stage_list *l);
status lower_normalization_gradients(const operation *op, stage_list *l);
