#include "ops/norm/normalization_statistics.h"

#include "core/integers.h"
#include "ir/range_check.h"
#include "ops/lowering.h"
#include "ops/norm/rescaling.h"

#include <float.h>
#include <math.h>

/* Those of x * unit. */
typedef struct {
    ir_value unit, mean, variance;
} moments;

static bool has_mean(const operation *op)
{
    return !has_flag(op, dnnl_rms_norm);
}

static ir_value average(expression *e, const operation *op, ir_value x)
{
    return row_average(e, op, expression_reduce(e, IR_add, x));
}

/* The deviations from a rough mean give the variance, and also that mean's rounding error. Without
 * the latter, a constant row would be normalised to the error's sign instead of to zero. */
static moments measure(expression *e, const operation *op, ir_value x, ir_value rough,
                       ir_value *squares)
{
    const ir_value deviation = has_mean(op) ? expression_apply(e, IR_sub, x, rough) : x;
    const ir_value error = has_mean(op) ? average(e, op, deviation) : 0;
    *squares = expression_reduce(e, IR_add, expression_apply(e, IR_square, deviation));
    const ir_value spread = row_average(e, op, *squares);
    if (!has_mean(op))
        return (moments){.variance = spread};
    const ir_value variance =
        expression_apply(e, IR_sub, spread, expression_apply(e, IR_square, error));
    return (moments){.mean = expression_apply(e, IR_add, rough, error),
                     .variance = expression_apply(e, IR_relu, variance)};
}

/* A normal power of two that brings `peak` near 1. Epsilon times its square stays finite. */
static ir_value unit_for(expression *e, const operation *op, ir_value peak)
{
    const float limit = working_type(op) == dnnl_f64 ? DBL_MAX_EXP - 2 : FLT_MAX_EXP - 2;
    const ir_value least = expression_constant(e, sqrtf(fabsf(op->settings.epsilon)));
    const ir_value exponent =
        expression_apply(e, IR_exponent, expression_apply(e, IR_max, peak, least));
    const ir_value opposite =
        expression_parametric(e, IR_clip, expression_times(e, exponent, -1), -limit, limit);
    return expression_apply(e, IR_ldexp, expression_constant(e, 1), opposite);
}

static ir_value unscaled(expression *e, ir_value value, ir_value unit)
{
    return expression_apply(e, IR_div, value, unit);
}

static moments measure_rescaled(expression *e, const operation *op, ir_value x)
{
    const ir_value high = expression_reduce(e, IR_max, x), low = expression_reduce(e, IR_min, x);
    const ir_value unit =
        unit_for(e, op, expression_apply(e, IR_max, high, expression_times(e, low, -1)));
    const ir_value scaled = expression_apply(e, IR_mul, x, unit);
    /* The clipping gives a constant row a variance of exactly zero. */
    const ir_value rough = has_mean(op) ? expression_apply(e, IR_clip, average(e, op, scaled),
                                                           expression_apply(e, IR_mul, low, unit),
                                                           expression_apply(e, IR_mul, high, unit))
                                        : 0;
    ir_value squares;
    moments m = measure(e, op, scaled, rough, &squares);
    /* Such a row is divided by the root of epsilon alone, which must not vanish with the unit. */
    m.unit = expression_apply(e, IR_select, unit, expression_constant(e, 1), m.variance);
    if (has_mean(op))
        m.mean = expression_apply(e, IR_select, m.mean, unscaled(e, m.mean, unit), m.variance);
    return m;
}

static ir_value inverse_root(expression *e, ir_value x)
{
    return expression_apply(e, IR_div, expression_constant(e, 1), expression_apply(e, IR_sqrt, x));
}

static normalizer normalizer_of(expression *e, const operation *op, moments m)
{
    const ir_value factor = inverse_root(e, expression_plus(e, m.variance, op->settings.epsilon));
    return (normalizer){.fixed_unit = 1, .mean = m.mean, .factor = factor};
}

/* By the range check. */
static normalizer choose_normalizer(expression *e, const operation *op, moments rescaled, moments m)
{
    ir_program *program = &e->program;
    normalizer n = {.unit = ir_if_out_of_range(program, rescaled.unit, expression_constant(e, 1))};
    if (has_mean(op))
        n.mean = ir_if_out_of_range(program, rescaled.mean, m.mean);
    const ir_value variance = ir_if_out_of_range(program, rescaled.variance, m.variance);
    const ir_value epsilon =
        times_unit(e, &n, times_unit(e, &n, expression_constant(e, op->settings.epsilon)));
    n.factor = inverse_root(e, expression_apply(e, IR_add, variance, epsilon));
    return n;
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

normalizer measure_rows(expression *e, const operation *op, ir_value x)
{
    const bool saves = operation_argument(op, DNNL_ARG_VARIANCE);
    ir_value squares;
    moments m = measure(e, op, x, has_mean(op) ? average(e, op, x) : 0, &squares);
    if (!has_wide_source(op)) {
        if (saves)
            store_statistics(e, op, m);
        return normalizer_of(e, op, m);
    }
    /* Beside an ordinary epsilon, squares that underflow count for nothing. */
    const bool needs_tiny_squares = op->settings.epsilon < LEAST_SAFE_MEAN;
    ir_check_range(&e->program, squares,
                   needs_tiny_squares ? LEAST_SAFE_MEAN * (float)row_length(op) : 0);
    const moments rescaled = measure_rescaled(e, op, x);
    const normalizer n = choose_normalizer(e, op, rescaled, m);
    if (saves) {
        const ir_value unit = rescaled.unit;
        const ir_value variance = unscaled(e, unscaled(e, rescaled.variance, unit), unit);
        m.variance = ir_if_out_of_range(&e->program, variance, m.variance);
        if (has_mean(op))
            m.mean = ir_if_out_of_range(&e->program, unscaled(e, rescaled.mean, unit), m.mean);
        store_statistics(e, op, m);
    }
    return n;
}

normalizer take_statistics(expression *e, const operation *op)
{
    const normalizer n = normalizer_of(e, op, load_statistics(e, op));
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
    return choose_normalizer(e, op, measure_rescaled(e, op, x), saved);
}

ir_value times_unit(expression *e, const normalizer *n, ir_value value)
{
    return n->fixed_unit != 0 ? expression_times(e, value, n->fixed_unit)
                              : expression_apply(e, IR_mul, value, n->unit);
}

ir_value normalize(expression *e, const operation *op, const normalizer *n, ir_value x)
{
    x = times_unit(e, n, x);
    if (has_mean(op))
        x = expression_apply(e, IR_sub, x, n->mean);
    return expression_apply(e, IR_mul, x, n->factor);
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
