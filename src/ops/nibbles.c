#include "ops/nibbles.h"

#include "ops/lowering.h"

/* A map over the bytes that a packed tensor touches. */
typedef struct {
    expression e;
    operand bytes;
} byte_map;

static bool begin(byte_map *m, const argument *packed)
{
    const tensor *t = &packed->tensor;
    const int64_t first = t->offset / 2, count = (int64_t)tensor_reach(t) - first;
    if (dtype_bits(t->type) != 4 || count <= 0)
        return false;
    m->bytes =
        (operand){packed->slot, dnnl_u8, 1, .offset = first, .dims = {count}, .strides = {1}};
    expression_begin(&m->e, 1, &count);
    m->e.is_helper = true;
    return true;
}

/* Half 0 is the low one. */
static operand halves(const byte_map *m, int64_t start, int half)
{
    return (operand){SCRATCH_SLOT,           dnnl_u8,       1, .offset = start + half,
                     .dims = {m->e.dims[0]}, .strides = {2}};
}

status unpack_nibbles(planner *p, argument *a)
{
    byte_map m;
    if (a->flags & ARGUMENT_PACKED || !begin(&m, a))
        return dnnl_success;
    expression *e = &m.e;
    const int64_t start = plan_scratch(p, dnnl_u8, 2 * e->dims[0]).offset;
    const ir_value byte = expression_load(e, m.bytes);
    const ir_value high = expression_apply(
        e, IR_round, expression_eltwise(e, dnnl_eltwise_linear, byte, 1.0F / 16, -7.5F / 16));
    expression_store(e, halves(&m, start, 0),
                     expression_apply(e, IR_less_product, byte, high, expression_constant(e, 16)));
    expression_store(e, halves(&m, start, 1), high);
    a->slot = SCRATCH_SLOT;
    a->tensor.offset = start + a->tensor.offset % 2;
    return lower_map(p, e);
}

status pack_nibbles(planner *p, const argument *packed, const argument *unpacked)
{
    byte_map m;
    if (!begin(&m, packed))
        return dnnl_success;
    expression *e = &m.e;
    const int64_t start = unpacked->tensor.offset - packed->tensor.offset % 2;
    const ir_value low = expression_load(e, halves(&m, start, 0));
    const ir_value high = expression_load(e, halves(&m, start, 1));
    expression_store(e, m.bytes, expression_apply(e, IR_add, low, expression_times(e, high, 16)));
    return lower_map(p, e);
}
