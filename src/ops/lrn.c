/* Local response normalisation: y = x * w^-beta, where w is k plus alpha times the mean square of
 * the neighbours, across channels or within one. */
#include "core/integers.h"
#include "ops/checks.h"
#include "ops/lowering.h"
#include "ops/sliding.h"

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

static status lower_squares(const operation *op, planner *p, operand *squares)
{
    const operand src = operand_of(op, DNNL_ARG_SRC);
    *squares = operand_scratch_like(p, working_type(op), &src);
    expression e;
    expression_begin_over(&e, op, DNNL_ARG_SRC);
    e.is_helper = true;
    expression_store(&e, *squares, expression_apply(&e, IR_square, expression_load(&e, src)));
    return lower_map(p, &e);
}

static ir_value begin_with_divisor(expression *e, const operation *op)
{
    expression_begin_over(e, op, DNNL_ARG_SRC);
    const ir_value squares = expression_input(e, 0);
    return expression_plus(e, expression_times(e, squares, term_weight(op)), op->settings.k);
}

static ir_value times(expression *e, ir_value value, const operation *op, int key)
{
    return expression_apply(e, IR_mul, value, expression_load(e, operand_of(op, key)));
}

static status lower_forward(const operation *op, planner *p)
{
    operand squares;
    TRY(lower_squares(op, p, &squares));
    expression e;
    const ir_value factor = expression_power(&e, begin_with_divisor(&e, op), -op->settings.beta);
    expression_store(&e, operand_of(op, DNNL_ARG_DST), times(&e, factor, op, DNNL_ARG_SRC));
    return lower_neighbours(op, p, &e, squares);
}

/* dx = dy * w^-beta - 2 * alpha * beta * x * (the neighbours' mean of dy * w^-beta * x / w) */
static status lower_backward(const operation *op, planner *p)
{
    operand squares;
    TRY(lower_squares(op, p, &squares));
    const operand direct = operand_scratch_like(p, working_type(op), &squares);
    const operand shared = operand_scratch_like(p, working_type(op), &squares);
    expression e;
    const ir_value w = begin_with_divisor(&e, op);
    const ir_value g =
        times(&e, expression_power(&e, w, -op->settings.beta), op, DNNL_ARG_DIFF_DST);
    expression_store(&e, direct, g);
    expression_store(&e, shared, expression_apply(&e, IR_div, times(&e, g, op, DNNL_ARG_SRC), w));
    TRY(lower_neighbours(op, p, &e, squares));

    expression_begin_over(&e, op, DNNL_ARG_SRC);
    const ir_value sum = times(&e, expression_input(&e, 0), op, DNNL_ARG_SRC);
    const ir_value indirect = expression_times(&e, sum, 2 * op->settings.beta * term_weight(op));
    expression_store(&e, operand_of(op, DNNL_ARG_DIFF_SRC),
                     expression_apply(&e, IR_sub, expression_load(&e, direct), indirect));
    return lower_neighbours(op, p, &e, shared);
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
