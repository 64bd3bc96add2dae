/* y = scale * (x - mean) / sqrt(variance + epsilon) + shift */
#include "core/integers.h"
#include "ops/fusion.h"
#include "ops/lowering.h"
#include "ops/normalization.h"

/* A longer row cannot wait on chip for its statistics, so one step for both would save nothing. */
enum { LONGEST_FUSED_ROW = 32768 };

typedef struct {
    ir_value mean, variance;
} statistics;

static ir_value average(expression *e, const operation *op, ir_value x)
{
    return row_average(e, op, expression_reduce(e, IR_add, x));
}

/* The deviations from a first mean give the variance, and also that mean's rounding error. Without
 * the latter, a constant row would be normalised to the error's sign instead of to zero. */
static statistics measure(expression *e, const operation *op, ir_value x)
{
    if (has_flag(op, dnnl_rms_norm))
        return (statistics){.variance = average(e, op, expression_apply(e, IR_square, x))};
    const ir_value length = expression_constant(e, (float)max64(1, row_length(op)));
    const ir_value rough = expression_apply(e, IR_div, expression_reduce(e, IR_add, x), length);
    const ir_value deviation = expression_apply(e, IR_sub, x, rough);
    const ir_value error = average(e, op, deviation);
    const ir_value spread = average(e, op, expression_apply(e, IR_square, deviation));
    const ir_value variance =
        expression_apply(e, IR_sub, spread, expression_apply(e, IR_square, error));
    const ir_value mean = expression_apply(e, IR_add, rough, error);
    return (statistics){mean, expression_apply(e, IR_relu, variance)};
}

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
                         expression_apply(e, IR_gt, y, expression_constant(e, 0)));
}

static void store_statistics(expression *e, const operation *op, statistics measured, operand mean,
                             operand variance)
{
    if (!has_flag(op, dnnl_rms_norm))
        expression_store(e, mean, measured.mean);
    expression_store(e, variance, measured.variance);
}

static status lower_in_one_step(const operation *op, planner *p)
{
    expression e;
    expression_begin_over(&e, op, DNNL_ARG_SRC);
    ir_value x = expression_load(&e, operand_of(op, DNNL_ARG_SRC));
    const statistics measured = measure(&e, op, x);
    if (!has_flag(op, dnnl_rms_norm))
        x = expression_apply(&e, IR_sub, x, measured.mean);
    x = expression_apply(&e, IR_mul, x, inverse_deviation(&e, op, measured.variance));
    finish(&e, op, apply_per_channel(&e, op, IR_mul, x, DNNL_ARG_SCALE));
    if (operation_argument(op, DNNL_ARG_VARIANCE))
        store_statistics(&e, op, measured, per_row(op, operand_of(op, DNNL_ARG_MEAN)),
                         per_row(op, operand_of(op, DNNL_ARG_VARIANCE)));
    return lower_rows(op, p, &e);
}

static status lower_statistics(const operation *op, planner *p, operand mean, operand variance)
{
    expression e;
    expression_begin_over(&e, op, DNNL_ARG_SRC);
    const statistics measured = measure(&e, op, expression_load(&e, operand_of(op, DNNL_ARG_SRC)));
    store_statistics(&e, op, measured, mean, variance);
    return lower_rows(op, p, &e);
}

static status lower_with_statistics(const operation *op, planner *p, operand mean, operand variance)
{
    /* In layer normalisation, a factor for each channel of each row would be one for each element.
     */
    const bool joins_scale = op->type->kind != dnnl_layer_normalization;
    operand factors;
    TRY(lower_factors(op, p, variance, joins_scale, &factors));

    expression e;
    expression_begin_over(&e, op, DNNL_ARG_SRC);
    ir_value x = expression_load(&e, operand_of(op, DNNL_ARG_SRC));
    if (!has_flag(op, dnnl_rms_norm)) {
        TRY(make_plain(p, &mean));
        x = expression_apply(&e, IR_sub, x, expression_load(&e, mean));
    }
    x = expression_apply(&e, IR_mul, x, expression_load(&e, factors));
    finish(&e, op, joins_scale ? x : apply_per_channel(&e, op, IR_mul, x, DNNL_ARG_SCALE));
    return lower_map(p, &e);
}

static operand argument_or_scratch(const operation *op, planner *p, int key)
{
    if (operation_argument(op, key))
        return per_row(op, operand_of(op, key));
    dnnl_dims_t dims;
    const int rank = statistics_dims(op, dims);
    return per_row(op, operand_scratch(p, working_type(op), rank, dims));
}

status lower_normalization(const operation *op, planner *p)
{
    const bool measures = !has_flag(op, dnnl_use_global_stats);
    if (measures && op->type->kind != dnnl_batch_normalization &&
        row_length(op) <= LONGEST_FUSED_ROW)
        return lower_in_one_step(op, p);
    const operand variance = argument_or_scratch(op, p, DNNL_ARG_VARIANCE);
    const operand mean = argument_or_scratch(op, p, DNNL_ARG_MEAN);
    if (measures)
        TRY(lower_statistics(op, p, mean, variance));
    return row_length(op) ? lower_with_statistics(op, p, mean, variance) : dnnl_success;
}
