#include "ops/attributes/nibbles.h"

#include "core/integers.h"
#include "ops/lowering.h"

#include <string.h>

static bool is_packed(const tensor *t)
{
    return dtype_bits(t->type) == 4 && (int64_t)tensor_reach(t) > t->offset / 2;
}

/* The bytes from the first element to the last. */
static operand span_of(const argument *a)
{
    const int64_t first = a->tensor.offset / 2, count = (int64_t)tensor_reach(&a->tensor) - first;
    return (operand){a->slot, dnnl_u8, 1, .offset = first, .dims = {count}, .strides = {1}};
}

/* In the temporary `slot`, nibble n of the buffer lies at `shift` + n. */
typedef struct {
    int slot;
    int64_t shift;
} unpacking;

/* Half 0 is the low one. */
static operand halves_of(operand bytes, unpacking at, int half)
{
    bytes.slot = at.slot;
    bytes.offset = at.shift + 2 * bytes.offset + half;
    for (int axis = 0; axis < bytes.rank; axis++)
        bytes.strides[axis] *= 2;
    for (int i = 0; i < bytes.block_count; i++)
        bytes.blocks[i].stride *= 2;
    return bytes;
}

status unpack_nibbles(stage_list *l, argument *a)
{
    if (a->flags & ARGUMENT_PACKED || !is_packed(&a->tensor))
        return dnnl_success;
    const operand bytes = span_of(a);
    const unpacking at = {stages_temporary(l, dnnl_u8, 2 * bytes.dims[0]).slot, -2 * bytes.offset};
    NEW(expression, e);
    expression_begin(e, bytes.rank, bytes.dims);
    e->is_helper = true;
    const ir_value byte = expression_load(e, bytes);
    const ir_value high = expression_apply(
        e, IR_round, expression_eltwise(e, dnnl_eltwise_linear, byte, 1.0F / 16, -7.5F / 16));
    expression_store(e, halves_of(bytes, at, 0),
                     expression_apply(e, IR_less_product, byte, high, expression_constant(e, 16)));
    expression_store(e, halves_of(bytes, at, 1), high);
    a->slot = at.slot;
    a->tensor.offset += at.shift;
    return lower_map(l, e);
}

static status pack_bytes(stage_list *l, const operand *bytes, unpacking at)
{
    NEW(expression, e);
    expression_begin(e, bytes->rank, bytes->dims);
    e->is_helper = true;
    const ir_value low = expression_load(e, halves_of(*bytes, at, 0));
    const ir_value high = expression_load(e, halves_of(*bytes, at, 1));
    expression_store(e, *bytes, expression_apply(e, IR_add, low, expression_times(e, high, 16)));
    return lower_map(l, e);
}

/* The bytes that hold `nibbles`. Neighbours along `inner` are in a row, unless that is -1, and all
 * other steps are even. */
static operand bytes_of(operand nibbles, int inner)
{
    operand bytes = nibbles;
    bytes.type = dnnl_u8;
    bytes.offset /= 2;
    for (int axis = 0; axis < bytes.rank; axis++)
        bytes.strides[axis] = ceil_div(bytes.strides[axis], 2);
    for (int i = 0; i < bytes.block_count; i++)
        bytes.blocks[i].stride = ceil_div(bytes.blocks[i].stride, 2);
    if (bytes.block_count)
        bytes.blocks[0].size /= 2;
    if (inner >= 0)
        bytes.dims[inner] = ceil_div(nibbles.offset % 2 + nibbles.dims[inner], 2);
    return bytes;
}

/* A reshape may give odd strides. The even and the odd indices of such an axis go separately. */
static status pack_plain(stage_list *l, operand nibbles, unpacking at)
{
    int inner = -1;
    for (int axis = 0; axis < nibbles.rank; axis++) {
        const int64_t length = nibbles.dims[axis], stride = nibbles.strides[axis];
        if (length == 1 || stride % 2 == 0)
            continue;
        if (stride == 1) {
            inner = axis;
            continue;
        }
        nibbles.strides[axis] = 2 * stride;
        TRY(pack_plain(l, operand_part(nibbles, axis, 0, ceil_div(length, 2)), at));
        nibbles.offset += stride;
        return pack_plain(l, operand_part(nibbles, axis, 0, length / 2), at);
    }
    const operand bytes = bytes_of(nibbles, inner);
    return pack_bytes(l, &bytes, at);
}

status pack_nibbles(stage_list *l, const argument *packed, const argument *unpacked)
{
    const tensor *t = &packed->tensor;
    if (!is_packed(t))
        return dnnl_success;
    const unpacking at = {unpacked->slot, unpacked->tensor.offset - t->offset};
    operand nibbles = operand_of_tensor(packed->slot, t);
    memcpy(nibbles.dims, t->padded_dims, sizeof t->padded_dims);
    if (nibbles.block_count == 0)
        return pack_plain(l, nibbles, at);
    /* Every format tag has even blocks, so no block begins within a byte. */
    const operand bytes = bytes_of(nibbles, (int)nibbles.blocks[0].axis);
    return pack_bytes(l, &bytes, at);
}
