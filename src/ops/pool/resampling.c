/* Stretches or shrinks the spatial axes. */
#include "ops/attributes/post_ops.h"
#include "ops/checks.h"
#include "ops/conv/sliding.h"
#include "ops/lowering.h"
#include "ops/pool/channel_blocks.h"

#include <string.h>

/* Interpolation multiplies an axis's two lengths. */
static const double LARGEST_PRODUCT = 0x1p59;

static status add_destination(operation *op, const tensor *src)
{
    dnnl_dims_t dims;
    memcpy(dims, src->dims, sizeof dims);
    for (int axis = FIRST_SPATIAL_AXIS; axis < src->rank; axis++) {
        const float factor = op->settings.factors[axis - FIRST_SPATIAL_AXIS];
        const float length = (float)src->dims[axis] * factor;
        if (!(factor > 0 && length < LARGEST_PRODUCT))
            return invalid("axis %d of %s cannot be scaled by %g", axis, tensor_shape(src).text,
                           factor);
        dims[axis] = (int64_t)length;
    }
    tensor dst;
    TRY(tensor_from_tag(&dst, src->rank, dims, src->type, dnnl_format_tag_any));
    return operation_add(op, DNNL_ARG_DST, ARGUMENT_OUTPUT, &dst);
}

/* The factors that count are those between the two shapes. */
static status resolve_factors(operation *op, int src_key, int dst_key)
{
    const tensor *src = operation_tensor(op, src_key), *dst = operation_tensor(op, dst_key);
    dnnl_dims_t dims = {src->dims[0], src->dims[1], dst->dims[2], dst->dims[3], dst->dims[4]};
    TRY(check_dims(op, dst_key, src->rank, dims));
    for (int axis = FIRST_SPATIAL_AXIS; axis < src->rank; axis++) {
        const double from = (double)src->dims[axis], to = (double)dst->dims[axis];
        if (from * to > LARGEST_PRODUCT)
            return decline("lengths of %g and %g have a product above 2^59", from, to);
        op->settings.factors[axis - FIRST_SPATIAL_AXIS] = (float)(to / from);
    }
    return dnnl_success;
}

static status check_request(const operation *op, int key)
{
    TRY(check_algorithm(op, dnnl_resampling_nearest, dnnl_resampling_linear));
    return check_rank(op, key, FIRST_SPATIAL_AXIS + 1, FIRST_SPATIAL_AXIS + MAX_SPATIAL_RANK);
}

static status resolve_forward(operation *op)
{
    TRY(check_forward(op));
    TRY(check_request(op, DNNL_ARG_SRC));
    TRY(check_layout(op, DNNL_ARG_SRC));
    if (!operation_argument(op, DNNL_ARG_DST))
        TRY(add_destination(op, operation_tensor(op, DNNL_ARG_SRC)));
    TRY(resolve_factors(op, DNNL_ARG_SRC, DNNL_ARG_DST));
    choose_like(op, DNNL_ARG_DST, DNNL_ARG_SRC);
    return dnnl_success;
}

static status resolve_backward(operation *op)
{
    TRY(check_request(op, DNNL_ARG_DIFF_SRC));
    TRY(resolve_factors(op, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_DST));
    choose_innermost(op, DNNL_ARG_DIFF_DST, 1);
    choose_like(op, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_DST);
    return dnnl_success;
}

static status lower_images(const operation *op, stage_list *l)
{
    const bool is_backward = op->settings.propagation == dnnl_backward_data;
    const int input = is_backward ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC;
    const int output = is_backward ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST;
    const tensor *t = operation_tensor(op, input);
    const arrangement from = arrange_images(t, NO_GROUPS);
    const arrangement to = arrange_images(operation_tensor(op, output), NO_GROUPS);
    window_step w = {op->settings.algorithm == dnnl_resampling_linear ? WINDOW_LINEAR
                                                                      : WINDOW_NEAREST,
                     t->rank - FIRST_SPATIAL_AXIS, .is_transposed = is_backward};
    for (int i = 0; i < w.spatial_rank; i++)
        w.spatial[i] = (sliding_axis){.extent = t->dims[FIRST_SPATIAL_AXIS + i], .taps = 1};
    TRY(plain_view(l, operand_of(op, input), &from, &w.source));

    NEW(expression, e);
    expression_begin_over(e, op, output);
    if (is_backward)
        expression_store(e, operand_of(op, output), expression_input(e, 0));
    else
        fuse_store(e, op, expression_input(e, 0));
    return lower_window(l, e, &to, &w);
}

static status lower(const operation *op, stage_list *l)
{
    return lower_by_channel_blocks(op, l, lower_images);
}

#define RESAMPLING_ANSWERS (ANSWERS(prop_kind) | ANSWERS(alg_kind) | ANSWERS(factors))

const operation_type resampling_forward = {
    .kind = dnnl_resampling,
    .name = "resampling",
    .answers = RESAMPLING_ANSWERS,
    .serves = SERVES_POST_OPS,
    .resolve = resolve_forward,
    .lower = lower,
};

const operation_type resampling_backward = {
    .kind = dnnl_resampling,
    .name = "backward resampling",
    .answers = RESAMPLING_ANSWERS,
    .resolve = resolve_backward,
    .lower = lower,
};
