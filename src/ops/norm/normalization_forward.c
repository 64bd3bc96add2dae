/* y = scale * (x - mean) / sqrt(variance + epsilon) + shift */
#include "ops/attributes/post_ops.h"
#include "ops/lowering.h"
#include "ops/norm/normalization_statistics.h"

/* A longer row cannot wait on chip for its statistics, so one step for both would save nothing. */
enum { LONGEST_FUSED_ROW = 32768 };

/* Everything after the scale. */
static void finish(expression *e, const operation *op, ir_value y)
{
    y = apply_per_channel(e, op, IR_add, y, DNNL_ARG_SHIFT);
    if (has_flag(op, dnnl_fuse_norm_add_relu))
        y = expression_apply(e, IR_add, y, expression_load(e, operand_of(op, DNNL_ARG_SRC_1)));
    if (has_flag(op, dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu))
        y = expression_apply(e, IR_relu, y);
    /* As in oneDNN, the source's scale multiplies the result. */
    fuse_store(e, op, fuse_scales(e, op, DNNL_ARG_SRC, y));
    if (operation_argument(op, DNNL_ARG_WORKSPACE))
        expression_store(e, operand_of(op, DNNL_ARG_WORKSPACE),
                         expression_apply(e, IR_relu_state, y));
}

static status lower_in_one_step(const operation *op, stage_list *l)
{
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_SRC);
    const ir_value x = expression_load(e, operand_of(op, DNNL_ARG_SRC));
    const normalizer n = measure_rows(e, op, x);
    finish(e, op, apply_per_channel(e, op, IR_mul, normalize(e, op, &n, x), DNNL_ARG_SCALE));
    return lower_rows(op, l, e);
}

status lower_normalization(const operation *op, stage_list *l)
{
    const bool measures = !has_flag(op, dnnl_use_global_stats);
    if (measures && op->type->kind != dnnl_batch_normalization &&
        row_length(op) <= LONGEST_FUSED_ROW)
        return lower_in_one_step(op, l);
    stored_normalizer rows, stored;
    const bool rows_are_channels = op->type->kind == dnnl_batch_normalization;
    if (measures)
        TRY(lower_measured_normalizers(op, l, rows_are_channels, &rows));
    if (row_length(op) == 0)
        return dnnl_success;
    /* In layer normalisation, a factor for each channel of each row would be one for each element.
     */
    const bool joins_scale = op->type->kind != dnnl_layer_normalization;
    if (measures && (!joins_scale || rows_are_channels))
        stored = rows;
    else
        TRY(lower_channel_normalizers(op, l, measures ? &rows : NULL, joins_scale, &stored));

    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_SRC);
    const ir_value x = expression_load(e, operand_of(op, DNNL_ARG_SRC));
    const normalizer n = load_normalizer(e, op, &stored);
    const ir_value y = normalize(e, op, &n, x);
    finish(e, op, joins_scale ? y : apply_per_channel(e, op, IR_mul, y, DNNL_ARG_SCALE));
    return lower_map(l, e);
}
