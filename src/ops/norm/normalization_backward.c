/* With z the normalised source and g the gradient that reaches it, over sqrt(variance + epsilon),
 * dx = g - mean(g) - z * mean(g * z). Dividing first keeps every term as small as dx. */
#include "ir/range_check.h"
#include "ops/lowering.h"
#include "ops/norm/normalization_statistics.h"
#include "ops/norm/rescaling.h"

static ir_value begin_with_gradient(expression *e, const operation *op)
{
    expression_begin_over(e, op, DNNL_ARG_SRC);
    const ir_value dy = expression_load(e, operand_of(op, DNNL_ARG_DIFF_DST));
    if (!operation_argument(op, DNNL_ARG_WORKSPACE))
        return dy;
    const ir_value state = expression_load(e, operand_of(op, DNNL_ARG_WORKSPACE));
    return expression_apply(e, IR_relu_gradient, dy, state);
}

static ir_value load_normalized(expression *e, const operation *op, const normalizer *n)
{
    return normalize(e, op, n, expression_load(e, operand_of(op, DNNL_ARG_SRC)));
}

static ir_value over_deviation(expression *e, const normalizer *n, ir_value value)
{
    return expression_apply(e, IR_mul, times_unit(e, n, value), n->factor);
}

/* The sums of dy and of dy * z over each channel are the gradients of the shift and the scale. */
enum { PLAIN, WEIGHTED, CHANNEL_SUMS };
static const int gradient_keys[CHANNEL_SUMS] = {DNNL_ARG_DIFF_SHIFT, DNNL_ARG_DIFF_SCALE};

static void sum_channels(expression *e, const bool is_wanted[CHANNEL_SUMS], ir_value dy, ir_value z,
                         ir_value sums[CHANNEL_SUMS])
{
    if (is_wanted[PLAIN])
        sums[PLAIN] = expression_reduce(e, IR_add, dy);
    if (is_wanted[WEIGHTED])
        sums[WEIGHTED] = expression_reduce(e, IR_add, expression_apply(e, IR_mul, dy, z));
    if (!is_wanted[PLAIN] || !is_wanted[WEIGHTED])
        sums[PLAIN] = sums[WEIGHTED] = sums[is_wanted[PLAIN] ? PLAIN : WEIGHTED];
}

/* Where rows are channels, the same sums give mean(g) and mean(g * z). Unless `means` is null, it
 * gets those, without the scale. */
static status lower_channel_sums(const operation *op, stage_list *l,
                                 const stored_normalizer *stored, const operand means[CHANNEL_SUMS])
{
    const bool is_wanted[] = {means || operation_argument(op, gradient_keys[PLAIN]),
                              means || operation_argument(op, gradient_keys[WEIGHTED])};
    if (!is_wanted[PLAIN] && !is_wanted[WEIGHTED])
        return dnnl_success;
    NEW(expression, e);
    const ir_value dy = begin_with_gradient(e, op);
    const normalizer n = is_wanted[WEIGHTED] ? load_normalizer(e, op, stored) : (normalizer){0};
    const ir_value z = is_wanted[WEIGHTED] ? load_normalized(e, op, &n) : 0;
    ir_value sums[CHANNEL_SUMS], shrunk[CHANNEL_SUMS];
    sum_channels(e, is_wanted, dy, z, sums);
    const bool may_overflow = has_wide_range(operation_tensor(op, DNNL_ARG_DIFF_DST)->type);
    if (may_overflow) {
        ir_check_range(&e->program, expression_apply(e, IR_add, sums[PLAIN], sums[WEIGHTED]), 0);
        sum_channels(e, is_wanted, shrink(e, dy), z, shrunk);
    }
    for (int i = 0; i < CHANNEL_SUMS; i++) {
        if (operation_argument(op, gradient_keys[i]))
            expression_store(e, per_channel(op, gradient_keys[i]),
                             may_overflow
                                 ? ir_if_out_of_range(&e->program, grow(e, shrunk[i]), sums[i])
                                 : sums[i]);
        if (!means)
            continue;
        ir_value mean = row_average(e, op, sums[i]);
        if (may_overflow)
            mean = ir_if_out_of_range(&e->program, grow(e, row_average(e, op, shrunk[i])), mean);
        expression_store(e, means[i], over_deviation(e, &n, mean));
    }
    return lower_reduce(l, e, ~(1 << channel_axis(op)));
}

static ir_value mean_of(expression *e, const operation *op, ir_value x)
{
    return row_average(e, op, expression_reduce(e, IR_add, x));
}

/* Takes from `g` what changes no output, because the statistics would follow it. */
static ir_value project(expression *e, const operation *op, ir_value g, ir_value z,
                        const operand means[CHANNEL_SUMS])
{
    const ir_value weighted = means ? expression_load(e, means[WEIGHTED])
                                    : mean_of(e, op, expression_apply(e, IR_mul, g, z));
    const ir_value plain = has_flag(op, dnnl_rms_norm) ? 0
                           : means                     ? expression_load(e, means[PLAIN])
                                                       : mean_of(e, op, g);
    /* In this order, each operation takes the result of the one before. */
    g = expression_apply(e, IR_add,
                         expression_apply(e, IR_mul, z, expression_times(e, weighted, -1)), g);
    return has_flag(op, dnnl_rms_norm) ? g : expression_apply(e, IR_sub, g, plain);
}

static status lower_source_gradient(const operation *op, stage_list *l,
                                    const stored_normalizer *stored,
                                    const operand means[CHANNEL_SUMS])
{
    const bool reduces = !has_flag(op, dnnl_use_global_stats) && !means;
    NEW(expression, e);
    const ir_value dy = begin_with_gradient(e, op);
    const normalizer n = load_normalizer(e, op, stored);
    ir_value g = over_deviation(e, &n, dy);
    if (reduces)
        g = apply_per_channel(e, op, IR_mul, g, DNNL_ARG_SCALE);
    if (!has_flag(op, dnnl_use_global_stats))
        g = project(e, op, g, load_normalized(e, op, &n), means);
    if (!reduces)
        g = apply_per_channel(e, op, IR_mul, g, DNNL_ARG_SCALE);
    expression_store(e, operand_of(op, DNNL_ARG_DIFF_SRC), g);
    if (has_flag(op, dnnl_fuse_norm_add_relu))
        expression_store(e, operand_of(op, DNNL_ARG_DIFF_SRC_1), dy);
    return reduces ? lower_rows(op, l, e) : lower_map(l, e);
}

status lower_normalization_gradients(const operation *op, stage_list *l)
{
    stored_normalizer rows;
    if (has_flag(op, dnnl_use_global_stats) || !has_wide_source(op))
        TRY(lower_channel_normalizers(op, l, NULL, false, &rows));
    else
        TRY(lower_row_normalizers(op, l, recover_statistics, true, &rows));
    /* Sums over channels cut across groups. */
    stored_normalizer channels = rows;
    if (!operand_is_plain(&rows.factor))
        TRY(lower_channel_normalizers(op, l, &rows, false, &channels));
    const bool shares_sums =
        op->type->kind == dnnl_batch_normalization && !has_flag(op, dnnl_use_global_stats);
    const int64_t *count = &operation_tensor(op, DNNL_ARG_SRC)->dims[1];
    operand means[CHANNEL_SUMS];
    for (int i = 0; shares_sums && i < CHANNEL_SUMS; i++)
        means[i] = per_row(op, operand_temporary(l, working_type(op), 1, count));
    /* These come first, because dx may overwrite dy. */
    TRY(lower_channel_sums(op, l, &channels, shares_sums ? means : NULL));
    return lower_source_gradient(op, l, &channels, shares_sums ? means : NULL);
}
