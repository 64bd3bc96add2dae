/* With z the normalised source and g the gradient that reaches it,
 * dx = (g - mean(g) - z * mean(g * z)) / sqrt(variance + epsilon). */
#include "ops/lowering.h"
#include "ops/normalization.h"

static ir_value begin_with_gradient(expression *e, const operation *op)
{
    expression_begin_over(e, op, DNNL_ARG_SRC);
    const ir_value dy = expression_load(e, operand_of(op, DNNL_ARG_DIFF_DST));
    if (!operation_argument(op, DNNL_ARG_WORKSPACE))
        return dy;
    const ir_value passed = expression_load(e, operand_of(op, DNNL_ARG_WORKSPACE));
    return expression_apply(e, IR_select, dy, expression_constant(e, 0), passed);
}

static ir_value load_normalized(expression *e, const operation *op, operand factors)
{
    ir_value x = expression_load(e, operand_of(op, DNNL_ARG_SRC));
    if (!has_flag(op, dnnl_rms_norm))
        x = expression_apply(e, IR_sub, x,
                             expression_load(e, per_row(op, operand_of(op, DNNL_ARG_MEAN))));
    return expression_apply(e, IR_mul, x, expression_load(e, factors));
}

/* The sums of dy and of dy * z over each channel are the gradients of the shift and the scale. One
 * that has no axes is not wanted. */
typedef struct {
    operand plain, weighted;
} channel_sums;

static operand place_for_sum(const operation *op, planner *p, int key, bool is_needed)
{
    if (operation_argument(op, key))
        return per_channel(op, key);
    const tensor *src = operation_tensor(op, DNNL_ARG_SRC);
    return is_needed ? per_row(op, operand_scratch(p, working_type(op), 1, &src->dims[1]))
                     : (operand){0};
}

static status lower_channel_sums(const operation *op, planner *p, operand factors,
                                 const channel_sums *sums)
{
    expression e;
    const ir_value dy = begin_with_gradient(&e, op);
    if (sums->plain.rank)
        expression_store(&e, sums->plain, expression_reduce(&e, IR_add, dy));
    if (sums->weighted.rank) {
        const ir_value term = expression_apply(&e, IR_mul, dy, load_normalized(&e, op, factors));
        expression_store(&e, sums->weighted, expression_reduce(&e, IR_add, term));
    }
    return lower_reduce(p, &e, ~(1 << channel_axis(op)));
}

/* Takes from `g` what changes no output, because the statistics would follow it. `known` holds the
 * sums over each row, or is null. */
static ir_value project(expression *e, const operation *op, ir_value g, ir_value z,
                        const channel_sums *known)
{
    const ir_value weighted = known
                                  ? expression_load(e, known->weighted)
                                  : expression_reduce(e, IR_add, expression_apply(e, IR_mul, g, z));
    if (!has_flag(op, dnnl_rms_norm)) {
        const ir_value plain =
            known ? expression_load(e, known->plain) : expression_reduce(e, IR_add, g);
        g = expression_apply(e, IR_sub, g, row_average(e, op, plain));
    }
    return expression_apply(e, IR_sub, g,
                            expression_apply(e, IR_mul, z, row_average(e, op, weighted)));
}

static status lower_source_gradient(const operation *op, planner *p, operand factors,
                                    const channel_sums *known)
{
    const bool reduces = !has_flag(op, dnnl_use_global_stats) && !known;
    expression e;
    const ir_value dy = begin_with_gradient(&e, op);
    ir_value g = reduces ? apply_per_channel(&e, op, IR_mul, dy, DNNL_ARG_SCALE) : dy;
    if (!has_flag(op, dnnl_use_global_stats))
        g = project(&e, op, g, load_normalized(&e, op, factors), known);
    if (!reduces)
        g = apply_per_channel(&e, op, IR_mul, g, DNNL_ARG_SCALE);
    expression_store(&e, operand_of(op, DNNL_ARG_DIFF_SRC),
                     expression_apply(&e, IR_mul, g, expression_load(&e, factors)));
    if (has_flag(op, dnnl_fuse_norm_add_relu))
        expression_store(&e, operand_of(op, DNNL_ARG_DIFF_SRC_1), dy);
    return reduces ? lower_rows(op, p, &e) : lower_map(p, &e);
}

status lower_normalization_gradients(const operation *op, planner *p)
{
    operand factors;
    TRY(lower_factors(op, p, per_row(op, operand_of(op, DNNL_ARG_VARIANCE)), false, &factors));
    /* Where rows are channels, one pair of sums serves all three gradients. */
    const bool shares_sums =
        op->type->kind == dnnl_batch_normalization && !has_flag(op, dnnl_use_global_stats);
    channel_sums sums;
    sums.plain = place_for_sum(op, p, DNNL_ARG_DIFF_SHIFT, shares_sums);
    sums.weighted = place_for_sum(op, p, DNNL_ARG_DIFF_SCALE, shares_sums);
    /* These come first, because dx may overwrite dy. */
    if (sums.plain.rank || sums.weighted.rank)
        TRY(lower_channel_sums(op, p, factors, &sums));
    return lower_source_gradient(op, p, factors, shares_sums ? &sums : NULL);
}
