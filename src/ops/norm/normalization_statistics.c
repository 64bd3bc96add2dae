#include "ops/norm/normalization_statistics.h"

#include "core/integers.h"
#include "ir/range_check.h"
#include "ops/lowering.h"

#include <float.h>

static bool has_mean(const operation *op)
{
    return !has_flag(op, dnnl_rms_norm);
}

static row_facts rows_of(const operation *op)
{
    return (row_facts){row_length(op), op->settings.epsilon, has_mean(op), has_wide_source(op),
                       working_type(op) == dnnl_f64};
}

static operand statistic(const operation *op, int key)
{
    return per_row(op, operand_of(op, key));
}

static void store_statistics(expression *e, const operation *op, moments m)
{
    if (has_mean(op))
        expression_store(e, statistic(op, DNNL_ARG_MEAN), m.mean);
    expression_store(e, statistic(op, DNNL_ARG_VARIANCE), m.variance);
}

static moments load_statistics(expression *e, const operation *op)
{
    const ir_value mean = has_mean(op) ? expression_load(e, statistic(op, DNNL_ARG_MEAN)) : 0;
    return (moments){.mean = mean,
                     .variance = expression_load(e, statistic(op, DNNL_ARG_VARIANCE))};
}

/* `rough` may be null. */
static normalizer measure_rows_about(expression *e, const operation *op, ir_value x,
                                     const operand *rough)
{
    const bool saves = operation_argument(op, DNNL_ARG_VARIANCE);
    const row_facts r = rows_of(op);
    moments m;
    const normalizer n =
        rough ? measure_moments_about(e, &r, x, expression_load(e, *rough), saves ? &m : NULL)
              : measure_moments(e, &r, x, saves ? &m : NULL);
    if (saves)
        store_statistics(e, op, m);
    return n;
}

normalizer measure_rows(expression *e, const operation *op, ir_value x)
{
    return measure_rows_about(e, op, x, NULL);
}

normalizer take_statistics(expression *e, const operation *op)
{
    const row_facts r = rows_of(op);
    const normalizer n = normalizer_of(e, &r, load_statistics(e, op));
    if (!has_mean(op) || !has_wide_source(op))
        return n;
    /* A given mean may be far from the row, and the difference of two halves is finite. */
    return (normalizer){.fixed_unit = 0.5F,
                        .mean = expression_times(e, n.mean, 0.5F),
                        .factor = expression_times(e, n.factor, 2)};
}

normalizer recover_statistics(expression *e, const operation *op, ir_value x)
{
    const moments saved = load_statistics(e, op);
    ir_value checked = expression_plus(e, saved.variance, op->settings.epsilon);
    /* The mean of f64 may have overflowed too. Less itself, it then is NaN. */
    if (has_mean(op) && operation_tensor(op, DNNL_ARG_SRC)->type == dnnl_f64)
        checked = expression_apply(e, IR_add, checked,
                                   expression_apply(e, IR_sub, saved.mean, saved.mean));
    /* A variance of NaN is no overflow, and goes on to the gradients. */
    const ir_value is_number = expression_apply(e, IR_eq, saved.variance, saved.variance);
    checked = expression_apply(e, IR_select, checked, expression_constant(e, 1), is_number);
    ir_check_range(&e->program, checked, FLT_MIN);
    const row_facts r = rows_of(op);
    return choose_normalizer(e, &r, measure_rescaled(e, &r, x), saved);
}

ir_value normalize(expression *e, const operation *op, const normalizer *n, ir_value x)
{
    const row_facts r = rows_of(op);
    return apply_normalizer(e, &r, n, x);
}

normalizer load_normalizer(expression *e, const operation *op, const stored_normalizer *stored)
{
    normalizer n = {stored->fixed_unit};
    if (n.fixed_unit == 0)
        n.unit = expression_load(e, stored->unit);
    if (has_mean(op))
        n.mean = expression_load(e, stored->mean);
    n.factor = expression_load(e, stored->factor);
    return n;
}

/* In scratch memory of the expression's shape, or else of the statistics'. */
static operand keep(expression *e, const operation *op, stage_list *l, bool is_per_row,
                    ir_value value)
{
    dnnl_dims_t dims;
    const int rank = statistics_dims(op, dims);
    const operand kept = is_per_row
                             ? per_row(op, operand_temporary(l, working_type(op), rank, dims))
                             : operand_temporary(l, working_type(op), e->rank, e->dims);
    expression_store(e, kept, value);
    return kept;
}

static void store_normalizer(expression *e, const operation *op, stage_list *l, bool is_per_row,
                             const normalizer *n, stored_normalizer *out)
{
    *out = (stored_normalizer){n->fixed_unit};
    if (n->fixed_unit == 0)
        out->unit = keep(e, op, l, is_per_row, n->unit);
    if (has_mean(op))
        out->mean = keep(e, op, l, is_per_row, n->mean);
    out->factor = keep(e, op, l, is_per_row, n->factor);
}

status lower_row_normalizers(const operation *op, stage_list *l, row_function *find, bool is_helper,
                             stored_normalizer *out)
{
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_SRC);
    e->is_helper = is_helper;
    const normalizer n = find(e, op, expression_load(e, operand_of(op, DNNL_ARG_SRC)));
    store_normalizer(e, op, l, true, &n, out);
    return lower_rows(op, l, e);
}

/* The mean of a sixteenth of a row is within four deviations of the whole row's, whatever it holds.
 * So it can stand in for the first of two passes. `rough` gets no type where that does not pay. */
static status lower_rough_means(const operation *op, stage_list *l, operand *rough)
{
    enum {
        SHARE = 16,
        FEWEST_SAMPLED = 1 << 22 /* elements, which no cache keeps between passes */
    };
    const operand source = operand_of(op, DNNL_ARG_SRC);
    int axis = op->type->kind == dnnl_batch_normalization ? 0 : 2;
    while (axis < source.rank && (axis == 1 || source.dims[axis] < SHARE / 2))
        axis++;
    if (op->type->kind == dnnl_layer_normalization || axis >= source.rank ||
        operand_elements(&source) < FEWEST_SAMPLED)
        return dnnl_success;

    const operand sample = operand_part(source, axis, 0, ceil_div(source.dims[axis], SHARE));
    const int64_t terms = row_length(op) / source.dims[axis] * sample.dims[axis];
    NEW(expression, e);
    expression_begin(e, sample.rank, sample.dims);
    e->is_helper = true;
    const ir_value sum = expression_reduce(e, IR_add, expression_load(e, sample));
    *rough = keep(e, op, l, true,
                  expression_apply(e, IR_div, sum, expression_constant(e, (double)terms)));
    return lower_rows(op, l, e);
}

status lower_measured_normalizers(const operation *op, stage_list *l, bool scaled,
                                  stored_normalizer *out)
{
    operand rough = {0};
    TRY(lower_rough_means(op, l, &rough));
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_SRC);
    const ir_value x = expression_load(e, operand_of(op, DNNL_ARG_SRC));
    normalizer n = measure_rows_about(e, op, x, rough.type ? &rough : NULL);
    if (scaled)
        n.factor = apply_per_channel(e, op, IR_mul, n.factor, DNNL_ARG_SCALE);
    store_normalizer(e, op, l, true, &n, out);
    return lower_rows(op, l, e);
}

status lower_channel_normalizers(const operation *op, stage_list *l, const stored_normalizer *rows,
                                 bool scaled, stored_normalizer *out)
{
    const operand shape = rows ? rows->factor : statistic(op, DNNL_ARG_VARIANCE);
    NEW(expression, e);
    expression_begin(e, shape.rank, shape.dims);
    e->is_helper = true;
    normalizer n = rows ? load_normalizer(e, op, rows) : take_statistics(e, op);
    if (scaled) {
        e->dims[channel_axis(op)] = operation_tensor(op, DNNL_ARG_SRC)->dims[channel_axis(op)];
        n.factor = apply_per_channel(e, op, IR_mul, n.factor, DNNL_ARG_SCALE);
    }
    store_normalizer(e, op, l, false, &n, out);
    return lower_map(l, e);
}
