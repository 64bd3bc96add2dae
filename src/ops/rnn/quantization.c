/* The scales of 8-bit RNNs, and the reorder that applies them to data and to weights. */
#include "ops/checks.h"
#include "ops/rnn/rnn.h"

/* Layer, direction and input come before the axes that scales may vary along. */
enum { FIRST_SCALED_AXIS = 3 };

status check_weight_scales(const operation *op, int key, const rnn_scales *scales)
{
    const tensor *t = operation_tensor(op, key);
    if (t->rank == 0 || scales->count <= 1)
        return dnnl_success;
    const int mask = (1 << t->rank) - (1 << FIRST_SCALED_AXIS);
    if (scales->mask != mask)
        return decline("the scales of %s have mask %d, not 0 or %d", role_of(key).text,
                       scales->mask, mask);
    const operand each = operand_spread((operand){0}, t->rank, t->dims, mask);
    if (scales->count != operand_elements(&each))
        return invalid("%s is %s, and needs %" PRId64 " scales, not %" PRId64, role_of(key).text,
                       tensor_shape(t).text, operand_elements(&each), scales->count);
    return dnnl_success;
}

ir_value quantize_data(expression *e, const operation *op, ir_value value)
{
    const attributes *attr = &op->attributes;
    return expression_plus(e, expression_times(e, value, attr->rnn.data_scale),
                           attr->rnn.data_shift);
}

/* States and projections both have four axes. With no scale or shift for data, they are weights.
 * Otherwise a projection that was `any` has its inputs contiguous, and states have their channels
 * so. */
static bool gives_weights(const operation *op)
{
    const tensor *dst = operation_tensor(op, DNNL_ARG_DST);
    if (dst->rank != 4 || dst->type != dnnl_s8)
        return dst->rank == 5;
    return !has_rnn_data_quantization(&op->attributes) ||
           (dst->strides[2] == 1 && dst->strides[3] > 1);
}

static rnn_scales weight_scales(const operation *op)
{
    const bool is_projection = operation_tensor(op, DNNL_ARG_DST)->rank == 4;
    return rnn_scales_or_default(is_projection ? &op->attributes.rnn.projection
                                               : &op->attributes.rnn.weights);
}

static status resolve(operation *op)
{
    TRY(check_same_dims(op, DNNL_ARG_DST, DNNL_ARG_SRC));
    TRY(check_layout(op, DNNL_ARG_SRC));
    TRY(check_layout(op, DNNL_ARG_DST));
    const tensor *dst = operation_tensor(op, DNNL_ARG_DST);
    const rnn_scales scales = weight_scales(op);
    if (dst->rank < 3 || dst->rank > 5 ||
        !(dst->type == dnnl_s8 || (dst->type == dnnl_u8 && !gives_weights(op))))
        return decline("RNN quantisation gives 8-bit data or s8 weights, not %s of %s",
                       dtype_name(dst->type), tensor_shape(dst).text);
    return gives_weights(op) ? check_weight_scales(op, DNNL_ARG_DST, &scales) : dnnl_success;
}

static status lower(const operation *op, stage_list *l)
{
    const operand src = operand_of(op, DNNL_ARG_SRC);
    const rnn_scales scales = weight_scales(op);
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_DST);
    ir_value value = LOAD(src);
    if (dtype_is_integer(src.type)) {
        /* It is quantised already. */
    } else if (!gives_weights(op)) {
        value = quantize_data(e, op, value);
    } else if (scales.count <= 1) {
        value = expression_times(e, value, *scales.values);
    } else {
        const operand each = operand_constant(l, scales.values, scales.count);
        value = MUL(value, LOAD(operand_spread(each, e->rank, e->dims, scales.mask)));
    }
    STORE(operand_of(op, DNNL_ARG_DST), value);
    return lower_map(l, e);
}

const operation_type rnn_reorder = {
    .kind = dnnl_reorder,
    .name = "reorder",
    .serves = SERVES_RNN_QUANTIZATION,
    .resolve = resolve,
    .lower = lower,
};
