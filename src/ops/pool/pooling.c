/* The maximum or the mean of each window, and their gradients. */
#include "core/integers.h"
#include "ops/attributes/post_ops.h"
#include "ops/checks.h"
#include "ops/conv/sliding.h"
#include "ops/lowering.h"
#include "ops/norm/rescaling.h"
#include "ops/pool/channel_blocks.h"

#include <float.h>

/* A mean that leaves the padding out needs a tap inside the source. */
static status check_no_empty_mean(const operation *op, int src)
{
    const operation_settings *s = &op->settings;
    sliding_axis axes[MAX_SPATIAL_RANK];
    const int rank = window_axes(op, src, s->kernel, axes);
    for (int i = 0; i < rank; i++) {
        const int64_t span = (axes[i].taps - 1) * axes[i].dilation + 1;
        if (max64(s->padding_l[i], s->padding_r[i]) >= span || axes[i].dilation > axes[i].extent)
            return invalid("on spatial axis %d, a window of %" PRId64 " with dilation %" PRId64
                           " can miss the source in %" PRId64 " + %" PRId64 " + %" PRId64,
                           i, span, s->dilations[i], s->padding_l[i], axes[i].extent,
                           s->padding_r[i]);
    }
    return dnnl_success;
}

/* It holds the number of the tap that won each window. */
static status add_workspace(operation *op)
{
    const tensor *dst = operation_tensor(op, DNNL_ARG_DST);
    const int64_t taps = product(op->settings.kernel, dst->rank - FIRST_SPATIAL_AXIS);
    tensor argmax;
    TRY(tensor_from_tag(&argmax, dst->rank, dst->dims, taps < 256 ? dnnl_u8 : dnnl_s32,
                        dnnl_format_tag_any));
    tensor_lay_out_like(&argmax, dst);
    return operation_add(op, DNNL_ARG_WORKSPACE, ARGUMENT_OUTPUT, &argmax);
}

static status check_pooling(const operation *op, int src_key, int dst_key)
{
    const tensor *src = operation_tensor(op, src_key);
    const tensor *dst = operation_tensor(op, dst_key);
    TRY(check_algorithm(op, dnnl_pooling_max, dnnl_pooling_avg_include_padding,
                        dnnl_pooling_avg_exclude_padding));
    TRY(check_rank(op, src_key, 3, FIRST_SPATIAL_AXIS + MAX_SPATIAL_RANK));
    TRY(check_rank(op, dst_key, src->rank, src->rank));
    if (src->dims[0] != dst->dims[0] || src->dims[1] != dst->dims[1])
        return invalid("%s is %s and %s %s, with other images or channels", role_of(src_key).text,
                       tensor_shape(src).text, role_of(dst_key).text, tensor_shape(dst).text);
    TRY(check_window(op, src_key, dst_key, op->settings.kernel));
    double taps = 1;
    for (int i = 0; i < src->rank - FIRST_SPATIAL_AXIS; i++)
        taps *= (double)op->settings.kernel[i];
    if (taps > INT32_MAX)
        return invalid("the kernel has %g taps, more than 2^31 - 1", taps);
    return op->settings.algorithm == dnnl_pooling_avg_exclude_padding
               ? check_no_empty_mean(op, src_key)
               : dnnl_success;
}

static status resolve(operation *op)
{
    const operation_settings *s = &op->settings;
    TRY(check_forward(op));
    TRY(check_layout(op, DNNL_ARG_SRC));
    TRY(check_pooling(op, DNNL_ARG_SRC, DNNL_ARG_DST));
    choose_like(op, DNNL_ARG_DST, DNNL_ARG_SRC);
    if (s->algorithm == dnnl_pooling_max && s->propagation == dnnl_forward_training)
        return add_workspace(op);
    return dnnl_success;
}

static bool may_miss_source(const window_step *w, const int64_t *positions)
{
    for (int i = 0; i < w->spatial_rank; i++) {
        const sliding_axis *a = &w->spatial[i];
        if (a->padding > (a->taps - 1) * a->dilation || a->dilation > a->extent ||
            (positions[i] - 1) * a->stride - a->padding >= a->extent)
            return true;
    }
    return false;
}

static float lowest_value(dtype type)
{
    switch (type) {
    case dnnl_f16:
        return -0x1.ffcp15F;
    case dnnl_bf16:
        return -0x1.fep127F;
    case dnnl_f8_e5m2:
        return -0x1.cp15F;
    case dnnl_f8_e4m3:
        return -0x1.cp8F;
    case dnnl_s32:
        return (float)INT32_MIN;
    case dnnl_s8:
        return INT8_MIN;
    case dnnl_s4:
        return -8;
    case dnnl_f4_e2m1:
        return -6;
    case dnnl_e8m0:
        return 0x1p-127F;
    case dnnl_u8:
    case dnnl_u4:
        return 0;
    default:
        return -FLT_MAX;
    }
}

/* Counts each window's taps inside the source, by a step over one channel of one image. */
static status count_inside(stage_list *l, window_step w, const int64_t *dst_dims, operand *counts)
{
    tensor plane = {.rank = FIRST_SPATIAL_AXIS + w.spatial_rank, .dims = {1, 1}};
    for (int axis = FIRST_SPATIAL_AXIS; axis < plane.rank; axis++)
        plane.dims[axis] = dst_dims[axis];
    *counts = operand_temporary(l, dnnl_f32, plane.rank, plane.dims);

    NEW(expression, e);
    expression_begin(e, plane.rank, plane.dims);
    e->is_helper = true;
    expression_store(e, *counts, expression_input(e, 1));
    const arrangement axes = arrange_images(&plane, NO_GROUPS);
    w.op = WINDOW_SUM;
    w.source = (view){w.source.slot, w.source.type, w.source.offset};
    return lower_window(l, e, &axes, &w);
}

/* The maximum of padding alone is the destination's lowest finite value, as in oneDNN. */
static status floor_empty_windows(const operation *op, stage_list *l, expression *e, window_step w,
                                  ir_value *maximum)
{
    const float lowest = lowest_value(operation_tensor(op, DNNL_ARG_DST)->type);
    operand counts;
    TRY(count_inside(l, w, e->dims, &counts));
    *maximum = expression_apply(e, IR_select, *maximum, expression_constant(e, lowest),
                                expression_load(e, counts));
    return dnnl_success;
}

/* Whether one window covers each image exactly. */
static bool is_global(const operation *op, int src_key, int dst_key)
{
    const int64_t *positions = operation_tensor(op, dst_key)->dims + FIRST_SPATIAL_AXIS;
    sliding_axis axes[MAX_SPATIAL_RANK];
    const int rank = window_axes(op, src_key, op->settings.kernel, axes);
    for (int i = 0; i < rank; i++)
        if (positions[i] != 1 || axes[i].taps != axes[i].extent || axes[i].padding != 0 ||
            axes[i].dilation != 1)
            return false;
    return true;
}

/* A reduction shares a long row among many threads, which is faster and rounds less. Only a window
 * step gives the argmax, and keeps every bit of an s32. */
static bool is_reduction(const operation *op)
{
    enum { MOST_TAPS_OF_ONE_THREAD = 1024 };
    const tensor *src = operation_tensor(op, DNNL_ARG_SRC);
    return is_global(op, DNNL_ARG_SRC, DNNL_ARG_DST) &&
           product(op->settings.kernel, src->rank - FIRST_SPATIAL_AXIS) > MOST_TAPS_OF_ONE_THREAD &&
           src->type != dnnl_s32 && !operation_argument(op, DNNL_ARG_WORKSPACE);
}

static status lower_as_reduction(const operation *op, stage_list *l)
{
    const bool is_max = op->settings.algorithm == dnnl_pooling_max;
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_SRC);
    const ir_value x = expression_load(e, operand_of(op, DNNL_ARG_SRC));
    const int64_t taps = product(op->settings.kernel, e->rank - FIRST_SPATIAL_AXIS);
    const dtype type = operation_tensor(op, DNNL_ARG_SRC)->type;
    fuse_store(e, op, is_max ? expression_reduce(e, IR_max, x) : safe_mean(e, x, type, taps));
    return lower_reduce(l, e, (1 << e->rank) - (1 << FIRST_SPATIAL_AXIS));
}

/* A sum may overflow where the mean does not. The step then shrinks it, and the divisor follows. */
static ir_value divisor_of_mean(expression *e, dnnl_alg_kind_t algorithm, const window_step *w)
{
    const ir_value taps =
        algorithm == dnnl_pooling_avg_exclude_padding
            ? expression_input(e, 1)
            : expression_constant(e, (double)count_taps(w->spatial, w->spatial_rank));
    return has_wide_range(w->source.type)
               ? expression_apply(e, IR_mul, taps, expression_input(e, 2))
               : taps;
}

static status lower_forward_images(const operation *op, stage_list *l)
{
    if (is_reduction(op))
        return lower_as_reduction(op, l);
    const dnnl_alg_kind_t algorithm = op->settings.algorithm;
    const arrangement src = arrange_images(operation_tensor(op, DNNL_ARG_SRC), NO_GROUPS);
    const arrangement dst = arrange_images(operation_tensor(op, DNNL_ARG_DST), NO_GROUPS);
    window_step w = {algorithm == dnnl_pooling_max ? WINDOW_MAX : WINDOW_SUM};
    w.spatial_rank = window_axes(op, DNNL_ARG_SRC, op->settings.kernel, w.spatial);
    TRY(plain_view(l, operand_of(op, DNNL_ARG_SRC), &src, &w.source));

    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_DST);
    ir_value value = expression_input(e, 0);
    if (algorithm != dnnl_pooling_max)
        value = expression_apply(e, IR_div, value, divisor_of_mean(e, algorithm, &w));
    else if (may_miss_source(&w, e->dims + FIRST_SPATIAL_AXIS))
        TRY(floor_empty_windows(op, l, e, w, &value));
    fuse_store(e, op, value);
    if (operation_argument(op, DNNL_ARG_WORKSPACE))
        expression_store(e, operand_of(op, DNNL_ARG_WORKSPACE), expression_input(e, 1));
    return lower_window(l, e, &dst, &w);
}

static status lower(const operation *op, stage_list *l)
{
    return lower_by_channel_blocks(op, l, lower_forward_images);
}

const operation_type pooling_forward = {
    .kind = dnnl_pooling,
    .name = "pooling",
    .answers = ANSWERS(prop_kind) | ANSWERS(alg_kind) | ANSWERS(kernel) | ANSWERS_WINDOW,
    .serves = SERVES_POST_OPS,
    .resolve = resolve,
    .lower = lower,
};

static status resolve_backward(operation *op)
{
    TRY(check_pooling(op, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_DST));
    if (op->settings.algorithm == dnnl_pooling_max && !operation_argument(op, DNNL_ARG_WORKSPACE))
        return decline("the hint must be max pooling for training, which has a workspace");
    TRY(check_same_dims(op, DNNL_ARG_WORKSPACE, DNNL_ARG_DIFF_DST));
    choose_innermost(op, DNNL_ARG_DIFF_DST, 1);
    choose_like(op, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_DST);
    return dnnl_success;
}

static bool leaves_out_padding(const operation *op)
{
    const operation_settings *s = &op->settings;
    bool is_padded = false;
    for (int i = 0; i < MAX_SPATIAL_RANK; i++)
        is_padded |= s->padding_l[i] > 0 || s->padding_r[i] > 0;
    return is_padded && s->algorithm == dnnl_pooling_avg_exclude_padding;
}

/* Replaces each window's gradient by the share of one of its taps inside the source. */
static status share_among_taps(const operation *op, stage_list *l, operand *gradient)
{
    window_step w = {.source = {gradient->slot, gradient->type, gradient->offset}};
    w.spatial_rank = window_axes(op, DNNL_ARG_DIFF_SRC, op->settings.kernel, w.spatial);
    operand counts;
    TRY(count_inside(l, w, gradient->dims, &counts));

    NEW(expression, e);
    expression_begin(e, gradient->rank, gradient->dims);
    e->is_helper = true;
    const ir_value whole = expression_load(e, *gradient);
    *gradient = operand_temporary_like(l, working_type(op), gradient);
    expression_store(e, *gradient, expression_apply(e, IR_div, whole, expression_load(e, counts)));
    return lower_map(l, e);
}

static status lower_global_mean_gradient(const operation *op, stage_list *l)
{
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_DIFF_SRC);
    const int64_t taps = product(op->settings.kernel, e->rank - FIRST_SPATIAL_AXIS);
    const ir_value gradient = expression_load(e, operand_of(op, DNNL_ARG_DIFF_DST));
    expression_store(e, operand_of(op, DNNL_ARG_DIFF_SRC),
                     expression_apply(e, IR_div, gradient, expression_constant(e, (double)taps)));
    return lower_map(l, e);
}

static status lower_global_max_gradient(const operation *op, stage_list *l)
{
    NEW(expression, e);
    operand taps = operand_of(op, DNNL_ARG_DIFF_SRC);
    taps.dims[0] = taps.dims[1] = 1;
    taps = operand_temporary(l, dnnl_f32, taps.rank, taps.dims);
    expression_begin(e, taps.rank, taps.dims);
    e->is_helper = true;
    expression_store(e, taps, expression_position(e));
    TRY(lower_map(l, e));

    expression_begin_over(e, op, DNNL_ARG_DIFF_SRC);
    const ir_value argmax = expression_load(e, operand_of(op, DNNL_ARG_WORKSPACE));
    const ir_value has_won = expression_apply(e, IR_eq, argmax, expression_load(e, taps));
    const ir_value gradient = expression_load(e, operand_of(op, DNNL_ARG_DIFF_DST));
    expression_store(e, operand_of(op, DNNL_ARG_DIFF_SRC),
                     expression_apply(e, IR_select, gradient, expression_constant(e, 0), has_won));
    return lower_map(l, e);
}

static status lower_backward_images(const operation *op, stage_list *l)
{
    const bool is_max = op->settings.algorithm == dnnl_pooling_max;
    const int rank = operation_tensor(op, DNNL_ARG_DIFF_SRC)->rank - FIRST_SPATIAL_AXIS;
    if (is_global(op, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_DST) &&
        (!is_max || product(op->settings.kernel, rank) <= EXACT_IN_F32))
        return (is_max ? lower_global_max_gradient : lower_global_mean_gradient)(op, l);
    const arrangement src = arrange_images(operation_tensor(op, DNNL_ARG_DIFF_SRC), NO_GROUPS);
    const arrangement dst = arrange_images(operation_tensor(op, DNNL_ARG_DIFF_DST), NO_GROUPS);
    window_step w = {is_max ? WINDOW_ARGMAX_SUM : WINDOW_SUM, .is_transposed = true};
    w.spatial_rank = window_axes(op, DNNL_ARG_DIFF_DST, op->settings.kernel, w.spatial);

    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_DIFF_SRC);
    operand gradient = operand_of(op, DNNL_ARG_DIFF_DST);
    ir_value sum = expression_input(e, 0);
    if (is_max)
        TRY(plain_view(l, operand_of(op, DNNL_ARG_WORKSPACE), &dst, &w.weights));
    else if (leaves_out_padding(op))
        TRY(share_among_taps(op, l, &gradient));
    else
        sum = expression_apply(
            e, IR_div, sum, expression_constant(e, (double)count_taps(w.spatial, w.spatial_rank)));
    TRY(plain_view(l, gradient, &dst, &w.source));
    expression_store(e, operand_of(op, DNNL_ARG_DIFF_SRC), sum);
    return lower_window(l, e, &src, &w);
}

static status lower_backward(const operation *op, stage_list *l)
{
    return lower_by_channel_blocks(op, l, lower_backward_images);
}

const operation_type pooling_backward = {
    .kind = dnnl_pooling,
    .name = "pooling backward",
    .answers = ANSWERS(prop_kind) | ANSWERS(alg_kind) | ANSWERS(kernel) | ANSWERS_WINDOW,
    .resolve = resolve_backward,
    .lower = lower_backward,
};
