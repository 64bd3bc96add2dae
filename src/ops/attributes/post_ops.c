#include "ops/attributes/post_ops.h"

#include "core/names.h"
#include "ops/attributes/rng.h"
#include "ops/attributes/temporaries.h"
#include "ops/checks.h"

static int post_op_key(int index, int key)
{
    return DNNL_ARG_ATTR_MULTIPLE_POST_OP(index) | key;
}

static status add_operand(operation *op, int key, const tensor *t)
{
    if (t->rank == 0)
        return invalid("%s has no descriptor", role_of(key).text);
    TRY(operation_add(op, key, ARGUMENT_INPUT, t));
    TRY(check_broadcast(op, key, DNNL_ARG_DST));
    choose_like(op, key, DNNL_ARG_DST);
    return dnnl_success;
}

static status resolve_binary(operation *op, int index, post_op *entry)
{
    const int other = post_op_key(index, DNNL_ARG_SRC_1),
              condition = post_op_key(index, DNNL_ARG_SRC_2);
    TRY(add_operand(op, other, &entry->operand));
    /* The descriptor's attributes tell the layouts that were chosen. */
    entry->operand = *operation_tensor(op, other);
    if (entry->algorithm == dnnl_binary_select) {
        TRY(add_operand(op, condition, &entry->condition));
        entry->condition = *operation_tensor(op, condition);
    }
    return dnnl_success;
}

static status resolve_prelu(operation *op, int index, const post_op *entry)
{
    const int key = post_op_key(index, DNNL_ARG_WEIGHTS);
    tensor slopes = *operation_tensor(op, DNNL_ARG_DST);
    for (int axis = 0; axis < slopes.rank; axis++)
        slopes.dims[axis] = entry->mask >> axis & 1 ? slopes.dims[axis] : 1;
    TRY(op->has_dynamic_shape
            ? tensor_from_strides(&slopes, slopes.rank, slopes.dims, dnnl_f32, NULL)
            : tensor_from_tag(&slopes, slopes.rank, slopes.dims, dnnl_f32, dnnl_format_tag_any));
    TRY(operation_add(op, key, ARGUMENT_FLAT, &slopes));
    choose_innermost(op, key, 1);
    return dnnl_success;
}

static status check_sum(const operation *op, const post_op *entry)
{
    const dtype stored = operation_tensor(op, DNNL_ARG_DST)->type;
    if (entry->type && (!ir_supports(entry->type) || dtype_bits(entry->type) != dtype_bits(stored)))
        return decline("the sum post-op cannot read a destination of %s as %s", dtype_name(stored),
                       dtype_name(entry->type));
    if (entry->type && entry->type != stored && is_stored_late(op, DNNL_ARG_DST))
        return decline("with dynamic scales or stochastic rounding, a sum cannot read %s as %s",
                       dtype_name(stored), dtype_name(entry->type));
    return dnnl_success;
}

static status resolve_post_op(operation *op, int index)
{
    post_op *entry = &op->attributes.post_ops.entries[index];
    const unsigned serves = op->type->serves;
    if (entry->kind == dnnl_eltwise && serves & SERVES_ELTWISE)
        return dnnl_success;
    if (entry->kind == dnnl_binary && serves & SERVES_BINARY)
        return resolve_binary(op, index, entry);
    if (entry->kind == dnnl_prelu && serves & SERVES_PRELU)
        return resolve_prelu(op, index, entry);
    if (entry->kind == dnnl_sum && serves & SERVES_SUM)
        return check_sum(op, entry);
    return decline("post-op %d (%s) is not supported", index, primitive_kind_name(entry->kind));
}

status resolve_attributes(operation *op)
{
    const attributes *attr = &op->attributes;
    TRY(resolve_rounding(op));
    for (int index = 0; index < attr->post_ops.count; index++)
        TRY(resolve_post_op(op, index));
    for (int i = 0; i < attr->quantization_count; i++)
        if (!operation_argument(op, attr->quantizations[i].key))
            return decline("%s is not supported", role_of(attr->quantizations[i].key).text);
    TRY(resolve_dropout(op));
    if (has_rnn_quantization(attr) && !(op->type->serves & SERVES_RNN_QUANTIZATION))
        return decline("RNN quantisation is not supported");
    return dnnl_success;
}

bool allows_tf32(const operation *op, const view *a, const view *b)
{
    return op->attributes.modes.fpmath != dnnl_fpmath_mode_strict && a->type == dnnl_f32 &&
           b->type == dnnl_f32;
}

static ir_value fuse_sum(expression *e, const operation *op, const post_op *entry, ir_value value)
{
    /* As in BLAS, the destination is then not read, and may hold NaN. */
    if (entry->scale == 0)
        return value;
    operand dst = operand_of(op, DNNL_ARG_DST);
    if (entry->type && !is_stored_late(op, DNNL_ARG_DST))
        dst.type = entry->type;
    const ir_value old = expression_plus(e, expression_load(e, dst), -(double)entry->zero_point);
    return expression_apply(e, IR_add, value, expression_times(e, old, entry->scale));
}

static ir_value load_post_op_operand(expression *e, const operation *op, int index, int key)
{
    return expression_load(e, operand_of(op, post_op_key(index, key)));
}

static ir_value fuse_post_op(expression *e, const operation *op, int index, ir_value value)
{
    const post_op *entry = &op->attributes.post_ops.entries[index];
    if (entry->kind == dnnl_eltwise)
        return expression_eltwise(e, entry->algorithm, value, entry->alpha, entry->beta);
    if (entry->kind == dnnl_sum)
        return fuse_sum(e, op, entry, value);
    if (entry->kind == dnnl_prelu)
        return expression_apply(e, IR_leaky_relu, value,
                                load_post_op_operand(e, op, index, DNNL_ARG_WEIGHTS));
    const ir_value other = load_post_op_operand(e, op, index, DNNL_ARG_SRC_1);
    const ir_value condition = entry->algorithm == dnnl_binary_select
                                   ? load_post_op_operand(e, op, index, DNNL_ARG_SRC_2)
                                   : 0;
    return expression_apply(e, binary_formula(entry->algorithm), value, other, condition);
}

void fuse_store(expression *e, const operation *op, ir_value value)
{
    ir_value is_kept = 0;
    if (op->attributes.dropout.enabled)
        value = fuse_dropout(e, op, value, &is_kept);
    for (int index = 0; index < op->attributes.post_ops.count; index++)
        value = fuse_post_op(e, op, index, value);
    if (!is_stored_late(op, DNNL_ARG_DST))
        value = fuse_quantization(e, op, value);
    expression_store(e, operand_of(op, DNNL_ARG_DST), value);
    if (operation_argument(op, DNNL_ARG_ATTR_DROPOUT_MASK))
        expression_store(e, operand_of(op, DNNL_ARG_ATTR_DROPOUT_MASK), is_kept);
}
