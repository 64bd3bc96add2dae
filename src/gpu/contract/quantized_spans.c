#include "gpu/contract/quantized_spans.h"

#include "gpu/contract/mma.h"
#include "gpu/contract/weights.h"
#include "kernel_sources.h"

#include <stdio.h>

enum { LONGEST_SPAN_BITS = 4 * 128, SHORTEST_SPAN_BITS = 4 * 32 };

int choose_span(const contract_step *c)
{
    for (int bits = LONGEST_SPAN_BITS; bits >= SHORTEST_SPAN_BITS; bits /= 2) {
        const int span = bits / dtype_bits(c->b.type);
        if (c->k % span == 0 && c->scales.k % span == 0 && c->zero_points.k % span == 0)
            return span;
    }
    return 0;
}

/* Views 4-bit values as bytes. They must start on a byte boundary. */
static view weight_bytes(const contract_step *c)
{
    const int per_byte = 8 / dtype_bits(c->b.type);
    return (view){c->b.slot, c->b.type, c->b.offset / per_byte,
                  .strides = {c->b.strides[0], c->b.strides[1] / per_byte}};
}

static void pass_groups(builder *b, const char *name, const weight_groups *groups, int span)
{
    if (!groups->k)
        return;
    char spans[24];
    snprintf(spans, sizeof spans, "%s_spans", name);
    view values = groups->values;
    values.offset /= dtype_bits(values.type) == 4 ? 2 : 1;
    pass_view(b, name, &values, 2, 1);
    pass_divisor(b, spans, groups->k / span);
}

bool has_constant_weights(const planner *p, const contract_step *c)
{
    return is_slot_constant(p, c->b.slot) &&
           (!c->scales.k || is_slot_constant(p, c->scales.values.slot)) &&
           (!c->zero_points.k || is_slot_constant(p, c->zero_points.values.slot));
}

/* They lie as the first ones do. */
static void pass_second_weights(builder *b, const contract_step *c, int span)
{
    const view weights = weight_bytes(c);
    pass_pointer(b, "second_b", &weights, 1);
    pass_groups(b, "second_scales", &c->scales, span);
    pass_groups(b, "second_points", &c->zero_points, span);
}

static bool lie_alike(const weight_groups *a, const weight_groups *b)
{
    const view *x = &a->values, *y = &b->values;
    return a->k == b->k && x->type == y->type && x->strides[0] == y->strides[0] &&
           x->strides[1] == y->strides[1] &&
           (dtype_bits(x->type) > 4 || (x->offset | y->offset) % 2 == 0);
}

bool are_constant_twins(const planner *p, const contract_step *c, const contract_step *second)
{
    return has_constant_weights(p, c) && has_constant_weights(p, second) &&
           c->b.strides[1] == second->b.strides[1] && lie_alike(&c->scales, &second->scales) &&
           lie_alike(&c->zero_points, &second->zero_points);
}

status check_spans(const planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    if (p->target.device->ptx_architecture < AMPERE)
        return decline("the device has no asynchronous copies");
    TRY(check_quantized_step(p, s));
    if (c->batch_rank > 0 || c->a.type == dnnl_f32)
        return decline("it is not one product of f16 or bf16");
    const int span = choose_span(c), bits = dtype_bits(c->b.type);
    if (!span)
        return decline("K or a group is no multiple of %d", SHORTEST_SPAN_BITS / bits);
    if (c->k / span > LONGEST_F32_SUM)
        return decline("a sum of %" PRId64 " terms is too long for f32", c->k);
    const view weights = weight_bytes(c);
    if ((c->b.offset | c->b.strides[1]) * bits % 8 ||
        !moves_as_vector(p, &c->a, (int64_t[]){shape.m, shape.k}, 2, 1, 8) ||
        !moves_as_vector(p, &weights, (int64_t[]){shape.k, shape.n}, 2, 0, span / 4 * bits / 8))
        return decline("an operand is not contiguous and aligned along K");
    return dnnl_success;
}

void include_spans(builder *b, const contract_step *c, const contract_step *second)
{
    const int span = choose_span(c);
    const view weights = weight_bytes(c);
    define(b, "SPAN", span);
    define(b, "IS_BF16", c->a.type == dnnl_bf16);
    define(b, "WEIGHT_BITS", dtype_bits(c->b.type));
    define(b, "IS_INTEGER", dtype_is_integer(c->b.type));
    define(b, "IS_SIGNED", c->b.type == dnnl_s4 || c->b.type == dnnl_s8);
    define(b, "HAS_SCALES", c->scales.k > 0);
    define(b, "HAS_POINTS", c->zero_points.k > 0);
    define(b, "POINT_BITS", c->zero_points.k ? dtype_bits(c->zero_points.values.type) : 0);
    pass_index(b, "spans", c->k / span);
    pass_view(b, "a", &c->a, 2, span / 4);
    pass_view(b, "b", &weights, 2, span / 4 * dtype_bits(c->b.type) / 8);
    pass_groups(b, "scales", &c->scales, span);
    pass_groups(b, "points", &c->zero_points, span);
    if (second)
        pass_second_weights(b, second, span);
    include_mma(b, &(contract_step){.a = c->a, .b = c->a});
    include(b, source_quantized_spans_cl);
}
