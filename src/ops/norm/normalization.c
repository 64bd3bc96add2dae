/* The arguments of the normalisations, which follow from their flags. */
#include "ops/norm/normalization.h"

#include "core/names.h"
#include "ops/attributes/post_ops.h"
#include "ops/checks.h"

enum {
    RELU_FLAGS = dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu,
    DESCRIBED_ONLY = ARGUMENT_UNUSED | ARGUMENT_UNCOUNTED,
};

static status check_flags(const operation *op)
{
    const dnnl_primitive_kind_t kind = op->type->kind;
    const unsigned known = dnnl_use_global_stats | dnnl_use_scale | dnnl_use_shift |
                           (kind == dnnl_batch_normalization ? RELU_FLAGS : 0) |
                           (kind == dnnl_layer_normalization ? dnnl_rms_norm : 0);
    if (has_flag(op, ~known))
        return invalid("flags %#x are not within its own, %#x", op->settings.flags, known);
    return dnnl_success;
}

static status check_source(const operation *op)
{
    TRY(check_flags(op));
    TRY(check_rank(op, DNNL_ARG_SRC, op->type->kind == dnnl_layer_normalization ? 1 : 2,
                   DNNL_MAX_NDIMS));
    const int64_t channels = operation_tensor(op, DNNL_ARG_SRC)->dims[1];
    const int64_t groups = op->settings.group_size;
    if (op->type->kind == dnnl_group_normalization && (groups < 1 || channels % groups != 0))
        return invalid("%" PRId64 " channels do not make %" PRId64 " equal groups", channels,
                       groups);
    return dnnl_success;
}

/* A layer's statistics have their axes in the order that the source has them. */
static void choose_statistics(operation *op)
{
    if (op->type->kind == dnnl_layer_normalization) {
        const operand src = operand_of(op, DNNL_ARG_SRC);
        int order[MAX_OPERAND_RANK], kept[MAX_OPERAND_RANK] = {0};
        operand_order(&src, order);
        for (int i = 0, count = 0; i < src.rank; i++)
            if (order[i] != src.rank - 1)
                kept[count++] = order[i];
        choose_order(op, DNNL_ARG_VARIANCE, kept);
    }
    choose_row_major(op, DNNL_ARG_VARIANCE);
}

/* Only layer normalisation can describe them, and it does so as the variance. */
static status add_statistics(operation *op, unsigned direction)
{
    dnnl_dims_t dims;
    const int rank = statistics_dims(op, dims);
    if (!operation_argument(op, DNNL_ARG_VARIANCE)) {
        tensor t;
        TRY(tensor_from_tag(&t, rank, dims, dnnl_f32, dnnl_format_tag_any));
        TRY(operation_add(op, DNNL_ARG_VARIANCE, direction, &t));
    }
    TRY(check_dims(op, DNNL_ARG_VARIANCE, rank, dims));
    choose_statistics(op);
    argument *variance = operation_argument(op, DNNL_ARG_VARIANCE);
    variance->flags |= direction;
    if (variance->tensor.type != dnnl_f32)
        return decline("the statistics are %s, not f32", dtype_name(variance->tensor.type));
    return operation_add(op, DNNL_ARG_MEAN,
                         has_flag(op, dnnl_rms_norm) ? DESCRIBED_ONLY : direction,
                         &variance->tensor);
}

/* Adds a vector over the channels, if `flag` is set. */
static status add_parameter(operation *op, unsigned flag, int key, unsigned direction)
{
    if (!has_flag(op, flag))
        return dnnl_success;
    const operation_settings *s = &op->settings;
    const int64_t channels = operation_tensor(op, DNNL_ARG_SRC)->dims[channel_axis(op)];
    tensor t;
    TRY(tensor_from_tag(&t, 1, &channels,
                        direction == ARGUMENT_OUTPUT ? s->gradient_type : s->parameter_type,
                        dnnl_a));
    return operation_add(op, key, direction, &t);
}

/* It holds a byte for each element: formula_relu_state() of the result. */
static status add_workspace(operation *op, unsigned direction)
{
    if (!has_flag(op, RELU_FLAGS))
        return dnnl_success;
    if (!operation_argument(op, DNNL_ARG_WORKSPACE)) {
        const tensor *src = operation_tensor(op, DNNL_ARG_SRC);
        tensor passed;
        TRY(tensor_from_tag(&passed, src->rank, src->dims, dnnl_u8, dnnl_format_tag_any));
        TRY(operation_add(op, DNNL_ARG_WORKSPACE, direction, &passed));
    }
    return resolve_twin(op, DNNL_ARG_WORKSPACE, DNNL_ARG_SRC);
}

static status resolve_forward(operation *op)
{
    TRY(check_forward(op));
    TRY(check_source(op));
    TRY(check_layout(op, DNNL_ARG_SRC));
    TRY(resolve_twin(op, DNNL_ARG_DST, DNNL_ARG_SRC));
    const bool trains = op->settings.propagation == dnnl_forward_training;
    if (has_flag(op, dnnl_use_global_stats))
        TRY(add_statistics(op, ARGUMENT_INPUT));
    else if (trains)
        TRY(add_statistics(op, ARGUMENT_OUTPUT));
    TRY(add_parameter(op, dnnl_use_scale, DNNL_ARG_SCALE, ARGUMENT_INPUT));
    TRY(add_parameter(op, dnnl_use_shift, DNNL_ARG_SHIFT, ARGUMENT_INPUT));
    if (has_flag(op, dnnl_fuse_norm_add_relu))
        TRY(operation_add(op, DNNL_ARG_SRC_1, ARGUMENT_INPUT, operation_tensor(op, DNNL_ARG_DST)));
    if (trains)
        TRY(add_workspace(op, ARGUMENT_OUTPUT));
    TRY(accept_scales(op, DNNL_ARG_SRC, 0));
    return accept_scales(op, DNNL_ARG_DST, 0);
}

static status resolve_backward(operation *op)
{
    const dnnl_prop_kind_t kind = op->settings.propagation;
    if (kind != dnnl_backward && kind != dnnl_backward_data)
        return invalid("propagation kind %d (%s) is neither backward nor backward_data", (int)kind,
                       prop_kind_name(kind));
    TRY(check_source(op));
    TRY(resolve_gradients_like_source(op));
    TRY(add_statistics(op, ARGUMENT_INPUT));
    TRY(add_parameter(op, dnnl_use_scale, DNNL_ARG_SCALE, ARGUMENT_INPUT));
    TRY(add_parameter(op, dnnl_use_shift, DNNL_ARG_SHIFT, DESCRIBED_ONLY));
    if (kind == dnnl_backward) {
        TRY(add_parameter(op, dnnl_use_scale, DNNL_ARG_DIFF_SCALE, ARGUMENT_OUTPUT));
        TRY(add_parameter(op, dnnl_use_shift, DNNL_ARG_DIFF_SHIFT, ARGUMENT_OUTPUT));
    }
    if (has_flag(op, dnnl_fuse_norm_add_relu))
        TRY(operation_add(op, DNNL_ARG_DIFF_SRC_1, ARGUMENT_OUTPUT,
                          operation_tensor(op, DNNL_ARG_DIFF_DST)));
    return add_workspace(op, ARGUMENT_INPUT);
}

static int either(const operation *op, int key, int other)
{
    return operation_argument(op, key) ? key : other;
}

/* The statistics follow the source if they are inputs, and the destination if they are outputs. */
static int key_of(const operation *op, dnnl_query_t what, int index)
{
    const argument *variance = operation_argument(op, DNNL_ARG_VARIANCE);
    const dnnl_query_t side =
        variance && variance->flags & ARGUMENT_OUTPUT ? dnnl_query_dst_md : dnnl_query_src_md;
    /* Index 1 means the shift, or its gradient, where the primitive may use one. */
    const int last = op->type->resolve == resolve_forward || what == dnnl_query_diff_weights_md;
    if (what == dnnl_query_weights_md && index >= 0 && index <= last)
        return either(op, DNNL_ARG_SCALE, DNNL_ARG_SHIFT);
    if (what == dnnl_query_diff_weights_md && index >= 0 && index <= last)
        return either(op, DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT);
    if ((what == dnnl_query_src_md || what == dnnl_query_dst_md) && (index == 1 || index == 2))
        return what == side ? DNNL_ARG_VARIANCE : DNNL_ARG_UNDEF;
    return index == 3 && what == dnnl_query_src_md ? DNNL_ARG_SRC_1 : usual_key(op, what, index);
}

#define NORMALIZATION(what, more_answers)                                                  \
    .kind = dnnl_##what##_normalization, .name = #what " normalization", .key_of = key_of, \
    .answers = ANSWERS(prop_kind) | ANSWERS(flags) | ANSWERS(epsilon_f32) | (more_answers)
#define BATCH NORMALIZATION(batch, 0)
#define LAYER NORMALIZATION(layer, 0)
#define GROUP NORMALIZATION(group, ANSWERS(group_size_s64))
#define FORWARD .serves = SERVES_POST_OPS, .resolve = resolve_forward, .lower = lower_normalization
#define BACKWARD .resolve = resolve_backward, .lower = lower_normalization_gradients

const operation_type batch_normalization_forward = {BATCH, FORWARD};
const operation_type layer_normalization_forward = {LAYER, FORWARD};
const operation_type group_normalization_forward = {GROUP, FORWARD};
const operation_type batch_normalization_backward = {BATCH, BACKWARD};
const operation_type layer_normalization_backward = {LAYER, BACKWARD};
const operation_type group_normalization_backward = {GROUP, BACKWARD};
