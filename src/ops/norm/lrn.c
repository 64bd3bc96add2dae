/* Local response normalisation: y = x * w^-beta, where w is k plus alpha times the mean square of
 * the neighbours, across channels or within one. Since w may be out of range where y is not, the
 * steps work with r = 1 / sqrt(w). */
#include "core/integers.h"
#include "ir/range_check.h"
#include "ops/checks.h"
#include "ops/conv/sliding.h"
#include "ops/lowering.h"
#include "ops/norm/neighbourhood.h"
#include "ops/norm/rescaling.h"
#include "ops/pool/channel_blocks.h"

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

static bool has_only_channel_blocks(const operation *op)
{
    for (int i = 0; i < op->argument_count; i++) {
        const tensor *t = &op->arguments[i]->tensor;
        for (int j = 0; j < t->block_count; j++)
            if (t->block_axes[j] != 1)
                return false;
    }
    return true;
}

static neighbourhood neighbourhood_of(const operation *op, int temporaries)
{
    neighbourhood n = {operand_of(op, DNNL_ARG_SRC)};
    const int64_t reach = (op->settings.local_size - 1) / 2;
    for (int axis = 1; axis < n.model.rank; axis++)
        if ((axis == 1) == is_across(op))
            n.reach[axis] = min64(reach, n.model.dims[axis] - 1);
    if (op->layouts.near_cache && has_only_channel_blocks(op))
        cut_into_chunks(&n, temporaries, op->layouts.near_cache());
    return n;
}

/* Alpha, over the size of a whole neighbourhood. */
static double term_weight(const operation *op)
{
    const int axes =
        is_across(op) ? 1 : operation_tensor(op, DNNL_ARG_SRC)->rank - FIRST_SPATIAL_AXIS;
    return op->settings.alpha / pow((double)op->settings.local_size, axes);
}

/* Begins the chunks. */
static status copy_source(const operation *op, stage_list *l, const neighbourhood *n, operand *copy)
{
    const dtype type = n->model.type;
    TRY(reserve_bordered(l, n, type == dnnl_f16 || type == dnnl_bf16 ? type : working_type(op),
                         copy));
    begin_chunks(l, n);
    return lower_copy(l, *copy, chunk_of(l, n, operand_of(op, DNNL_ARG_SRC)));
}

static ir_value times(expression *e, ir_value x, ir_value y)
{
    return expression_apply(e, IR_mul, x, y);
}

typedef struct {
    operand source;
    const ir_value *unit; /* multiplies each value, unless it is null */
} squares;

static ir_value square(expression *e, const neighbourhood *n, int tap, const void *context)
{
    const squares *s = context;
    const ir_value x = load_neighbour(e, n, s->source, tap);
    return expression_apply(e, IR_square, s->unit ? times(e, x, *s->unit) : x);
}

/* w, times the square of the unit. */
static ir_value divisor(expression *e, const operation *op, const neighbourhood *n, squares s)
{
    const ir_value sum = expression_times(e, sum_neighbours(e, n, square, &s), term_weight(op));
    ir_value k = expression_constant(e, op->settings.k);
    if (s.unit)
        k = times(e, times(e, k, *s.unit), *s.unit);
    return expression_apply(e, IR_add, sum, k);
}

/* 2 to one power in f32, and to the other in f64. */
static ir_value power_of_two(expression *e, const operation *op, int in_f32, int in_f64)
{
    if (working_type(op) == dnnl_f32)
        return expression_constant(e, ldexpf(1, in_f32));
    return expression_apply(e, IR_ldexp, expression_constant(e, 1),
                            expression_constant(e, (float)in_f64));
}

/* What brings the squares back in range, if `w` shows that they overflowed or underflowed. */
static ir_value choose_unit(expression *e, const operation *op, ir_value w)
{
    ir_value unit = expression_constant(e, 1);
    if (op->settings.k < LEAST_SAFE_MEAN) {
        const ir_value is_tiny = expression_apply(e, IR_lt, w, power_of_two(e, op, -100, -900));
        unit = expression_apply(e, IR_select, power_of_two(e, op, 96, 700), unit, is_tiny);
    }
    const ir_value is_finite = expression_apply(e, IR_lt, w, expression_constant(e, INFINITY));
    return expression_apply(e, IR_select, unit, power_of_two(e, op, -80, -600), is_finite);
}

typedef struct {
    ir_value r, x_times_r;
} normalized;

static normalized begin_normalized(expression *e, const operation *op, const neighbourhood *n,
                                   operand source)
{
    begin_over_neighbours(e, n);
    const bool rescales = has_wide_range(n->model.type);
    ir_value w = divisor(e, op, n, (squares){source});
    ir_value unit = 0;
    if (rescales) {
        ir_check_range(&e->program, w, op->settings.k < LEAST_SAFE_MEAN ? LEAST_SAFE_MEAN : 0);
        unit = choose_unit(e, op, w);
        w = ir_if_out_of_range(&e->program, divisor(e, op, n, (squares){source, &unit}), w);
        unit = ir_if_out_of_range(&e->program, unit, expression_constant(e, 1));
    }
    const ir_value r =
        expression_apply(e, IR_div, expression_constant(e, 1), expression_apply(e, IR_sqrt, w));
    const ir_value x = expression_load(e, at_centre(e, source));
    return rescales ? (normalized){times(e, r, unit), times(e, times(e, x, unit), r)}
                    : (normalized){r, times(e, x, r)};
}

/* Multiplies by the rest of w^-beta a value that has been multiplied by r. */
static ir_value finish_power(expression *e, const operation *op, ir_value value, ir_value r)
{
    const double rest = 2.0 * op->settings.beta - 1;
    return rest == 0 ? value : times(e, value, expression_power(e, r, rest));
}

/* With an alpha of zero, the neighbours are not read. */
static status lower_without_neighbours(const operation *op, stage_list *l, int to, int from)
{
    NEW(expression, e);
    expression_begin_over(e, op, to);
    const ir_value factor =
        expression_power(e, expression_constant(e, op->settings.k), -op->settings.beta);
    expression_store(e, operand_of(op, to),
                     times(e, expression_load(e, operand_of(op, from)), factor));
    return lower_map(l, e);
}

static status lower_forward_images(const operation *op, stage_list *l)
{
    const neighbourhood n = neighbourhood_of(op, 1);
    if (op->settings.alpha == 0 || operand_elements(&n.model) == 0)
        return lower_without_neighbours(op, l, DNNL_ARG_DST, DNNL_ARG_SRC);
    operand source;
    TRY(copy_source(op, l, &n, &source));
    NEW(expression, e);
    const normalized y = begin_normalized(e, op, &n, source);
    expression_store(e, at_centre(e, chunk_of(l, &n, operand_of(op, DNNL_ARG_DST))),
                     finish_power(e, op, y.x_times_r, y.r));
    TRY(lower_over_neighbours(l, e, &n));
    end_chunks(l, &n);
    return dnnl_success;
}

typedef struct {
    operand source, r, shared;
} gradient_terms;

static ir_value gradient_term(expression *e, const neighbourhood *n, int tap, const void *context)
{
    const gradient_terms *t = context;
    const ir_value r = load_neighbour(e, n, t->r, tap);
    const ir_value bounded = times(e, r, expression_load(e, at_centre(e, t->source)));
    return times(e, bounded, load_neighbour(e, n, t->shared, tap));
}

/* With g = dy * w^-beta, dx = g - 2 * alpha * beta * (the neighbours' mean of their g * x * r,
 * times their r and this element's x). */
static status lower_backward_images(const operation *op, stage_list *l)
{
    const neighbourhood n = neighbourhood_of(op, 4);
    if (op->settings.alpha == 0 || operand_elements(&n.model) == 0)
        return lower_without_neighbours(op, l, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_DST);
    gradient_terms t;
    TRY(reserve_bordered(l, &n, working_type(op), &t.r));
    TRY(reserve_bordered(l, &n, working_type(op), &t.shared));
    TRY(copy_source(op, l, &n, &t.source));
    const operand direct = operand_temporary_like(l, working_type(op), &n.model);
    NEW(expression, e);
    const normalized y = begin_normalized(e, op, &n, t.source);
    const ir_value dy =
        expression_load(e, at_centre(e, chunk_of(l, &n, operand_of(op, DNNL_ARG_DIFF_DST))));
    const ir_value g = finish_power(e, op, times(e, dy, y.r), y.r);
    expression_store(e, at_centre(e, direct), g);
    expression_store(e, at_centre(e, t.r), y.r);
    expression_store(e, at_centre(e, t.shared), times(e, g, y.x_times_r));
    TRY(lower_over_neighbours(l, e, &n));

    begin_over_neighbours(e, &n);
    const ir_value indirect = expression_times(e, sum_neighbours(e, &n, gradient_term, &t),
                                               2 * op->settings.beta * term_weight(op));
    const ir_value dx =
        expression_apply(e, IR_sub, expression_load(e, at_centre(e, direct)), indirect);
    expression_store(e, at_centre(e, chunk_of(l, &n, operand_of(op, DNNL_ARG_DIFF_SRC))), dx);
    TRY(lower_over_neighbours(l, e, &n));
    end_chunks(l, &n);
    return dnnl_success;
}

static status lower_forward(const operation *op, stage_list *l)
{
    return is_across(op) ? lower_forward_images(op, l)
                         : lower_by_channel_blocks(op, l, lower_forward_images);
}

static status lower_backward(const operation *op, stage_list *l)
{
    return is_across(op) ? lower_backward_images(op, l)
                         : lower_by_channel_blocks(op, l, lower_backward_images);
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
