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

/* Returns what stands for b in the addressing. Of quantised weights, that gives the column. */
static view pass_weights(builder *b, const step *s)
{
    const contract_step *c = &s->contract;
    define(b, "IS_QUANTIZED", c->is_quantized);
    if (!c->is_quantized)
        return c->b;
    const int64_t *strides = c->b.strides + c->batch_rank;
    pass_matrix(b, "weights", (view){c->b.slot, c->b.type, c->b.offset, {strides[0], strides[1]}});
    pass_weight_groups(b, c);
    view columns = {c->b.slot, dnnl_f32};
    columns.strides[s->epilogue.rank - 1] = 1;
    return columns;
}

void pass_portable_operands(builder *b, const step *s, int a_width, int b_width)
{
    const view seen = pass_weights(b, s);
    pass_gathered_operands(b, s, &seen, a_width, b_width, 1);
    include(b, source_weights_cl);
}

void pass_chunked_operands(builder *b, const step *s)
{
    const contract_step *c = &s->contract;
    const int chunk = CHUNK_BYTES / dtype_size(c->a.type);
    const view seen = pass_weights(b, s);
    define(b, "WHOLE_CHUNKS", c->k % chunk == 0);
    pass_gathered_operands(b, s, &seen, chunk, chunk, chunk);
    if (c->is_quantized) {
        text_print(&b->defines, "#define encode_a encode_%s\n", dtype_name(c->a.type));
        include(b, source_weight_chunks_cl);
    }
}

status check_weight_chunks(const planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    const int64_t *strides = c->b.strides + c->batch_rank;
    TRY(check_quantized_step(p, s));
    if (dtype_size(c->a.type) != 2 || !c->allows_narrow_weights)
        return decline("the weights may not be rounded to 16 bits");
    if (strides[0] != 1 || !is_slot_aligned(p, c->b.slot) ||
        (c->k | c->scales.k | c->zero_points.k | c->b.offset | strides[1]) % (CHUNK_BYTES / 2))
        return decline("the weights and their groups do not lie along K in eights");
    return dnnl_success;
}
