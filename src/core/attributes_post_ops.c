/* Chains of post-ops. Only what is wrong for every primitive is refused here. */
#include "core/attributes.h"
#include "core/names.h"
#include "core/thread_state.h"

#include <stdlib.h>
#include <string.h>

status eltwise_check(dnnl_alg_kind_t algorithm, float alpha, float beta)
{
    IN_DEFAULT_THREAD_STATE;
    if (is_run_time_value(alpha) || is_run_time_value(beta))
        return invalid("alpha and beta cannot be DNNL_RUNTIME_F32_VAL");
    switch (algorithm) {
    case dnnl_eltwise_clip:
    case dnnl_eltwise_clip_v2:
    case dnnl_eltwise_clip_v2_use_dst_for_bwd:
        if (alpha <= beta)
            return dnnl_success;
        return invalid("%s needs alpha <= beta, not %g and %g", algorithm_name(algorithm), alpha,
                       beta);
    case dnnl_eltwise_relu_use_dst_for_bwd:
    case dnnl_eltwise_elu_use_dst_for_bwd:
        /* Otherwise the result does not tell the sign of the source. */
        if (alpha >= 0)
            return dnnl_success;
        return invalid("%s needs alpha >= 0, not %g", algorithm_name(algorithm), alpha);
    default:
        if ((algorithm >= dnnl_eltwise_relu && algorithm <= dnnl_eltwise_hardswish) ||
            (algorithm >= dnnl_eltwise_relu_use_dst_for_bwd &&
             algorithm <= dnnl_eltwise_clip_v2_use_dst_for_bwd))
            return dnnl_success;
        return invalid("algorithm %#x (%s) is not an elementwise function", (unsigned)algorithm,
                       algorithm_name(algorithm));
    }
}

static status check_optional_type(dtype type)
{
    if (type != dnnl_data_type_undef && !dtype_bits(type))
        return invalid("%d is not a data type", (int)type);
    return dnnl_success;
}

static status check_sum(const post_op *op)
{
    if (is_run_time_value(op->scale))
        return invalid("the scale cannot be a run-time value");
    return check_optional_type(op->type);
}

static status check_operand(const tensor *t)
{
    for (int axis = 0; axis < t->rank; axis++)
        if (t->dims[axis] == DNNL_RUNTIME_DIM_VAL)
            return invalid("an operand has the run-time dimensions %s", tensor_shape(t).text);
    return dnnl_success;
}

static status check_binary(const post_op *op)
{
    if (op->algorithm < dnnl_binary_add || op->algorithm > dnnl_binary_select)
        return invalid("algorithm %#x (%s) is not a binary operation", (unsigned)op->algorithm,
                       algorithm_name(op->algorithm));
    TRY(check_operand(&op->operand));
    return check_operand(&op->condition);
}

static status check_depthwise(const post_op *op)
{
    if (!dtype_bits(op->depthwise.weights_type) || !dtype_bits(op->type))
        return invalid("the weights and the destination need types, not %s and %s",
                       dtype_name(op->depthwise.weights_type), dtype_name(op->type));
    if (op->depthwise.kernel < 1 || op->depthwise.stride < 1 ||
        op->depthwise.padding >= op->depthwise.kernel)
        return invalid("kernel %" PRId64 " and stride %" PRId64
                       " must be positive, and padding %" PRId64 " less than the kernel",
                       op->depthwise.kernel, op->depthwise.stride, op->depthwise.padding);
    return check_optional_type(op->depthwise.bias_type);
}

static status check(const post_op *op)
{
    switch (op->kind) {
    case dnnl_eltwise:
        return error_about("eltwise post-op", eltwise_check(op->algorithm, op->alpha, op->beta));
    case dnnl_sum:
        return error_about("sum post-op", check_sum(op));
    case dnnl_binary:
        return error_about("binary post-op", check_binary(op));
    case dnnl_convolution:
        return error_about("depthwise post-op", check_depthwise(op));
    default:
        return dnnl_success;
    }
}

status post_ops_append(post_ops *chain, const post_op *entry)
{
    /* The status is oneDNN's. */
    if (chain->count == MAX_POST_OPS)
        return fail(dnnl_out_of_memory, "a chain holds at most %d post-ops", MAX_POST_OPS);
    TRY(check(entry));
    post_op *grown = realloc(chain->entries, (chain->count + 1) * sizeof *grown);
    if (!grown)
        return out_of_memory();
    grown[chain->count++] = *entry;
    chain->entries = grown;
    return dnnl_success;
}

status post_ops_entry(const post_ops *chain, int index, dnnl_primitive_kind_t kind,
                      const post_op **entry)
{
    if (index < 0 || index >= chain->count)
        return invalid("there is no post-op %d in a chain of %d", index, chain->count);
    if (chain->entries[index].kind != kind)
        return invalid("post-op %d is %s, not %s", index,
                       primitive_kind_name(chain->entries[index].kind), primitive_kind_name(kind));
    *entry = &chain->entries[index];
    return dnnl_success;
}

int post_ops_find(const post_ops *chain, dnnl_primitive_kind_t kind)
{
    for (int index = 0; index < chain->count; index++)
        if (chain->entries[index].kind == kind)
            return index;
    return -1;
}

status post_ops_copy(post_ops *out, const post_ops *in)
{
    post_ops copy = {.count = in->count};
    if (in->count > 0) {
        copy.entries = malloc(in->count * sizeof(post_op));
        if (!copy.entries)
            return out_of_memory();
        memcpy(copy.entries, in->entries, in->count * sizeof(post_op));
    }
    *out = copy;
    return dnnl_success;
}

void post_ops_free(post_ops *chain)
{
    free(chain->entries);
    *chain = (post_ops){0};
}
