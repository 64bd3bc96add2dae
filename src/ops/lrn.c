/* Local response normalisation: y = x * w^-beta, where w is k plus alpha times the mean square of
 * the neighbours, across channels or within one. */
#include "core/integers.h"
#include "ops/checks.h"
#include "ops/lowering.h"
#include "ops/sliding.h"

#include <float.h>
#include <math.h>

static status check_source(const operation *op)
{
    TRY(check_algorithm(op, dnnl_lrn_across_channels, dnnl_lrn_within_channel));
    TRY(check_rank(op, DNNL_ARG_SRC, FIRST_SPATIAL_AXIS, FIRST_SPATIAL_AXIS + MAX_SPATIAL_RANK));
    if (op->settings.local_size < 1)
        return invalid("the local size is %" PRId64 ", not positive", op->settings.local_size);
    return dnnl_success;
}

static status resolve_forward(operation *op)
{
    TRY(check_forward(op));
    TRY(check_source(op));
    TRY(check_layout(op, DNNL_ARG_SRC));
    return resolve_twin(op, DNNL_ARG_DST, DNNL_ARG_SRC);
}

static status resolve_backward(operation *op)
{
    TRY(check_source(op));
    return resolve_gradients_like_source(op);
}

static bool is_across(const operation *op)
{
    return op->settings.algorithm == dnnl_lrn_across_channels;
}

/* The axes of a window step. Across channels, those take a spatial place, and the axis that lies
 * innermost in memory comes as late as it can. */
static arrangement arrange_neighbours(const operation *op, const operand *terms)
{
    const int rank = terms->rank;
    if (!is_across(op) && rank > FIRST_SPATIAL_AXIS)
        return arrange_images(operation_tensor(op, DNNL_ARG_SRC), NO_GROUPS);
    arrangement axes = {0};
    if (terms->strides[1] == 1 && rank <= 1 + MAX_SPATIAL_RANK) {
        arrange_whole(&axes, terms->dims, 0, 1);
        arrange_whole(&axes, terms->dims, FIRST_SPATIAL_AXIS, rank);
        arrange_whole(&axes, terms->dims, 1, 2);
    } else {
        arrange_whole(&axes, terms->dims, 0, rank);
    }
    if (axes.walks[rank - 1].axis == 1)
        arrange(&axes, 0, 1, 0);
    return axes;
}

/* Runs `e` with the sum of each element's neighbours among `terms`, itself included, as input. */
static status lower_neighbours(const operation *op, planner *p, expression *e, operand terms)
{
    const arrangement axes = arrange_neighbours(op, &terms);
    window_step w = {WINDOW_SUM, axes.rank - 2, .source = operand_view(&terms, &axes)};
    for (int i = 0; i < w.spatial_rank; i++) {
        const walk *along = &axes.walks[1 + i];
        const int64_t reach = (along->axis == 1) == is_across(op)
                                  ? min64((op->settings.local_size - 1) / 2, along->length - 1)
                                  : 0;
        w.spatial[i] = (sliding_axis){along->length, 2 * reach + 1, 1, 1, reach};
    }
    return lower_window(p, e, &axes, &w);
}

/* Alpha, over the size of a whole neighbourhood. */
static float term_weight(const operation *op)
{
    const int axes =
        is_across(op) ? 1 : operation_tensor(op, DNNL_ARG_SRC)->rank - FIRST_SPATIAL_AXIS;
    return (float)(op->settings.alpha / pow((double)op->settings.local_size, axes));
}

/* Where w can overflow f32, it is also summed from a source that is scaled by this. Else 0. */
static float overflow_scale(const operation *op)
{
    const dtype type = operation_tensor(op, DNNL_ARG_SRC)->type;
    if (working_type(op) != dnnl_f32 || (type != dnnl_f32 && type != dnnl_bf16))
        return 0;
    return ldexpf(1, -65 - ilogbf(fmaxf(op->settings.alpha, 1)) / 2);
}

static ir_value load(expression *e, const operation *op, int key)
{
    return expression_load(e, operand_of(op, key));
}

static ir_value times(expression *e, ir_value x, ir_value y)
{
    return expression_apply(e, IR_mul, x, y);
}

static ir_value exceeds(expression *e, ir_value x, float limit)
{
    return expression_apply(e, IR_gt, x, expression_constant(e, limit));
}

static ir_value only_where(expression *e, ir_value condition, ir_value x)
{
    return expression_apply(e, IR_select, x, expression_constant(e, 0), condition);
}

static operand reserve_terms(const operation *op, planner *p)
{
    const operand src = operand_of(op, DNNL_ARG_SRC);
    return operand_scratch_like(p, working_type(op), &src);
}

/* Replaces terms by their neighbours' sums. */
static status sum_neighbours(const operation *op, planner *p, operand *terms)
{
    const operand sums = reserve_terms(op, p);
    expression e;
    expression_begin_storing(&e, sums);
    e.is_helper = true;
    TRY(lower_neighbours(op, p, &e, *terms));
    *terms = sums;
    return dnnl_success;
}

typedef struct {
    operand terms; /* whose neighbours' sum is w - k */
    float scale;
    operand scaled; /* w * scale^2, where w is over 2^64 */
} divisors;

static status lower_divisors(const operation *op, planner *p, divisors *d)
{
    *d = (divisors){reserve_terms(op, p), overflow_scale(op)};
    expression e;
    expression_begin_over(&e, op, DNNL_ARG_SRC);
    e.is_helper = true;
    const ir_value x = load(&e, op, DNNL_ARG_SRC);
    const ir_value term = times(&e, expression_times(&e, x, term_weight(op)), x);
    expression_store(&e, d->terms, term);
    if (d->scale == 0)
        return lower_map(p, &e);
    /* Small terms would only become subnormal numbers, which are slow. */
    const ir_value y =
        expression_times(&e, only_where(&e, exceeds(&e, term, 0x1p16F), x), d->scale);
    d->scaled = reserve_terms(op, p);
    expression_store(&e, d->scaled, times(&e, expression_times(&e, y, term_weight(op)), y));
    TRY(lower_map(p, &e));
    return sum_neighbours(op, p, &d->scaled);
}

static ir_value begin_with_divisor(expression *e, const operation *op)
{
    expression_begin_over(e, op, DNNL_ARG_SRC);
    return expression_plus(e, expression_input(e, 0), op->settings.k);
}

/* x * w^-beta */
static ir_value normalize(expression *e, const operation *op, const divisors *d, ir_value x,
                          ir_value w)
{
    const float beta = op->settings.beta;
    if (d->scale == 0)
        return times(e, x, expression_power(e, w, -beta));
    const ir_value overflows = exceeds(e, w, FLT_MAX);
    const ir_value base =
        expression_apply(e, IR_select, expression_load(e, d->scaled), w, overflows);
    const ir_value root =
        expression_apply(e, IR_select, expression_constant(e, powf(d->scale, beta)),
                         expression_constant(e, 1), overflows);
    return times(e, times(e, times(e, x, root), expression_power(e, base, -beta)), root);
}

static status lower_forward(const operation *op, planner *p)
{
    divisors d;
    TRY(lower_divisors(op, p, &d));
    expression e;
    const ir_value w = begin_with_divisor(&e, op);
    expression_store(&e, operand_of(op, DNNL_ARG_DST),
                     normalize(&e, op, &d, load(&e, op, DNNL_ARG_SRC), w));
    return lower_neighbours(op, p, &e, d.terms);
}

/* dx = dy * w^-beta - 2 * alpha * beta * x * (the neighbours' mean of dy * w^-beta * x / w).
 * Where w is large, those shares would underflow, and are summed apart over scale^2. */
static status lower_backward(const operation *op, planner *p)
{
    divisors d;
    TRY(lower_divisors(op, p, &d));
    const operand direct = reserve_terms(op, p), shares = reserve_terms(op, p);
    operand scaled_shares = d.scale == 0 ? shares : reserve_terms(op, p);
    expression e;
    const ir_value w = begin_with_divisor(&e, op);
    const ir_value g = normalize(&e, op, &d, load(&e, op, DNNL_ARG_DIFF_DST), w);
    const ir_value gx = times(&e, g, load(&e, op, DNNL_ARG_SRC));
    ir_value share = expression_apply(&e, IR_div, gx, w);
    expression_store(&e, direct, g);
    if (d.scale != 0) {
        const ir_value is_large = exceeds(&e, w, 0x1p64F + 0x1p24F * fabsf(op->settings.k));
        const ir_value scaled = expression_apply(&e, IR_div, gx, expression_load(&e, d.scaled));
        expression_store(&e, scaled_shares, only_where(&e, is_large, scaled));
        share = expression_apply(&e, IR_select, expression_constant(&e, 0), share, is_large);
    }
    expression_store(&e, shares, share);
    TRY(lower_neighbours(op, p, &e, d.terms));
    if (d.scale != 0)
        TRY(sum_neighbours(op, p, &scaled_shares));

    expression_begin_over(&e, op, DNNL_ARG_SRC);
    const ir_value x =
        expression_times(&e, load(&e, op, DNNL_ARG_SRC), 2 * op->settings.beta * term_weight(op));
    ir_value indirect = times(&e, x, expression_input(&e, 0));
    if (d.scale != 0) {
        const ir_value rest =
            times(&e, expression_times(&e, x, d.scale), expression_load(&e, scaled_shares));
        indirect = expression_apply(&e, IR_add, indirect, expression_times(&e, rest, d.scale));
    }
    expression_store(&e, operand_of(op, DNNL_ARG_DIFF_SRC),
                     expression_apply(&e, IR_sub, expression_load(&e, direct), indirect));
    return lower_neighbours(op, p, &e, shares);
}

#define LRN_ANSWERS                                                                          \
    (ANSWERS(prop_kind) | ANSWERS(alg_kind) | ANSWERS(local_size_s64) | ANSWERS(alpha_f32) | \
     ANSWERS(beta_f32) | ANSWERS(k_f32))

const operation_type lrn_forward = {
    .kind = dnnl_lrn,
    .name = "LRN",
    .answers = LRN_ANSWERS,
    .resolve = resolve_forward,
    .lower = lower_forward,
};

const operation_type lrn_backward = {
    .kind = dnnl_lrn,
    .name = "backward LRN",
    .answers = LRN_ANSWERS,
    .resolve = resolve_backward,
    .lower = lower_backward,
};
