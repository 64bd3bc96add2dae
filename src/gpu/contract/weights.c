#include "gpu/contract/weights.h"

#include "kernel_sources.h"

#include <stdio.h>

status check_quantized_step(const planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    if (c->is_quantized &&
        (step_has_f64(s) || (c->zero_points.k && is_parameter(p, c->zero_points.values.slot))))
        return decline("the step computes in f64, or its zero point is on the host");
    return dnnl_success;
}

/* The offset is passed apart, since it may lie within a byte. */
static void pass_matrix(builder *b, const char *name, view v)
{
    char first[24];
    snprintf(first, sizeof first, "%s_first", name);
    pass_index(b, first, v.offset);
    v.offset = 0;
    pass_view(b, name, &v, 2, 1);
}

static void pass_groups(builder *b, const char *name, const char *length, const weight_groups *g)
{
    if (g->k) {
        pass_matrix(b, name, g->values);
        pass_divisor(b, length, g->k);
    }
}

void pass_weight_groups(builder *b, const contract_step *c)
{
    define(b, "WEIGHT_BITS", dtype_bits(c->b.type));
    define(b, "POINT_BITS", c->zero_points.k ? dtype_bits(c->zero_points.values.type) : 0);
    define(b, "HAS_SCALES", c->scales.k > 0);
    pass_groups(b, "points", "points_k", &c->zero_points);
    pass_groups(b, "scales", "scales_k", &c->scales);
    include(b, source_weight_groups_cl);
}

void pass_portable_operands(builder *b, const step *s, int a_width, int b_width)
{
    const contract_step *c = &s->contract;
    view seen = c->b;
    define(b, "IS_QUANTIZED", c->is_quantized);
    if (c->is_quantized) {
        const int64_t *strides = c->b.strides + c->batch_rank;
        pass_matrix(b, "weights",
                    (view){c->b.slot, c->b.type, c->b.offset, {strides[0], strides[1]}});
        pass_weight_groups(b, c);
        seen = (view){c->b.slot, dnnl_f32};
        seen.strides[s->epilogue.rank - 1] = 1;
    }
    pass_gathered_operands(b, s, &seen, a_width, b_width, 1);
    include(b, source_weights_cl);
}
