/* The maximum or the mean of each window. */
#include "core/integers.h"
#include "ops/checks.h"
#include "ops/fusion.h"
#include "ops/lowering.h"
#include "ops/sliding.h"

#include <float.h>

/* A mean that leaves the padding out needs a tap inside the source. */
static status check_no_empty_mean(const operation *op)
{
    const operation_settings *s = &op->settings;
    sliding_axis axes[MAX_SPATIAL_RANK];
    const int rank = window_axes(op, DNNL_ARG_SRC, s->kernel, axes);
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
    tensor winners;
    TRY(tensor_from_tag(&winners, dst->rank, dst->dims, taps < 256 ? dnnl_u8 : dnnl_s32,
                        dnnl_format_tag_any));
    tensor_lay_out_like(&winners, dst);
    return operation_add(op, DNNL_ARG_WORKSPACE, ARGUMENT_OUTPUT, &winners);
}

static status check_shapes(const operation *op)
{
    const tensor *src = operation_tensor(op, DNNL_ARG_SRC);
    const tensor *dst = operation_tensor(op, DNNL_ARG_DST);
    TRY(check_rank(op, DNNL_ARG_SRC, 3, FIRST_SPATIAL_AXIS + MAX_SPATIAL_RANK));
    TRY(check_rank(op, DNNL_ARG_DST, src->rank, src->rank));
    if (src->dims[0] != dst->dims[0] || src->dims[1] != dst->dims[1])
        return invalid("the source is %s and the destination %s, with other images or channels",
                       tensor_shape(src).text, tensor_shape(dst).text);
    TRY(check_window(op, DNNL_ARG_SRC, DNNL_ARG_DST, op->settings.kernel));
    double taps = 1;
    for (int i = 0; i < src->rank - FIRST_SPATIAL_AXIS; i++)
        taps *= (double)op->settings.kernel[i];
    return taps > INT32_MAX ? invalid("the kernel has %g taps, more than 2^31 - 1", taps)
                            : dnnl_success;
}

static status resolve(operation *op)
{
    const operation_settings *s = &op->settings;
    TRY(check_forward(op));
    TRY(check_algorithm(op, dnnl_pooling_max, dnnl_pooling_avg_include_padding,
                        dnnl_pooling_avg_exclude_padding));
    TRY(check_layout(op, DNNL_ARG_SRC));
    TRY(check_shapes(op));
    choose_like(op, DNNL_ARG_DST, DNNL_ARG_SRC);
    if (s->algorithm == dnnl_pooling_avg_exclude_padding)
        return check_no_empty_mean(op);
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
    case dnnl_u8:
        return 0;
    default:
        return -FLT_MAX;
    }
}

/* The maximum of padding alone is the type's lowest finite value, as in oneDNN. A step over one
 * channel of one image finds those windows. */
static status floor_empty_windows(planner *p, expression *e, window_step w, ir_value *maximum)
{
    tensor plane = {.rank = e->rank, .dims = {1, 1}};
    for (int axis = FIRST_SPATIAL_AXIS; axis < e->rank; axis++)
        plane.dims[axis] = e->dims[axis];
    const operand inside = operand_scratch(p, dnnl_u8, plane.rank, plane.dims);
    *maximum = expression_apply(e, IR_select, *maximum,
                                expression_constant(e, lowest_value(w.source.type)),
                                expression_load(e, inside));

    expression count;
    expression_begin(&count, plane.rank, plane.dims);
    count.is_helper = true;
    expression_store(&count, inside, expression_input(&count, 1));
    const arrangement axes = arrange_images(&plane, NO_GROUPS);
    w.fold = WINDOW_SUM;
    return lower_window(p, &count, &axes, &w);
}

static status lower(const operation *op, planner *p)
{
    const dnnl_alg_kind_t algorithm = op->settings.algorithm;
    const arrangement src = arrange_images(operation_tensor(op, DNNL_ARG_SRC), NO_GROUPS);
    const arrangement dst = arrange_images(operation_tensor(op, DNNL_ARG_DST), NO_GROUPS);
    window_step w = {algorithm == dnnl_pooling_max ? WINDOW_MAX : WINDOW_SUM};
    w.spatial_rank = window_axes(op, DNNL_ARG_SRC, op->settings.kernel, w.spatial);
    TRY(plain_view(p, operand_of(op, DNNL_ARG_SRC), &src, &w.source));

    expression e;
    expression_begin_over(&e, op, DNNL_ARG_DST);
    ir_value value = expression_input(&e, 0);
    const float taps = (float)count_taps(w.spatial, w.spatial_rank);
    if (algorithm == dnnl_pooling_avg_exclude_padding)
        value = expression_apply(&e, IR_div, value, expression_input(&e, 1));
    else if (algorithm == dnnl_pooling_avg_include_padding)
        value = expression_apply(&e, IR_div, value, expression_constant(&e, taps));
    else if (may_miss_source(&w, e.dims + FIRST_SPATIAL_AXIS))
        TRY(floor_empty_windows(p, &e, w, &value));
    fuse_store(&e, op, value);
    if (operation_argument(op, DNNL_ARG_WORKSPACE))
        expression_store(&e, operand_of(op, DNNL_ARG_WORKSPACE), expression_input(&e, 1));
    return lower_window(p, &e, &dst, &w);
}

const operation_type pooling_forward = {
    .kind = dnnl_pooling,
    .name = "pooling",
    .answers = ANSWERS(prop_kind) | ANSWERS(alg_kind) | ANSWERS(kernel) | ANSWERS_WINDOW,
    .serves = SERVES_POST_OPS,
    .resolve = resolve,
    .lower = lower,
};
