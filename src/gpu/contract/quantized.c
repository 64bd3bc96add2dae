/* A few rows times quantised weights, which are unpacked on their way to NVIDIA's mma.sync. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/contract/mma.h"
#include "gpu/print_epilogue.h"
#include "kernel_sources.h"

#include <stdio.h>

enum {
    MOST_ROWS = 64, /* with more, it pays to dequantise once for a kernel with larger tiles */
    LONGEST_SPAN_BITS = 4 * 128,
    SHORTEST_SPAN_BITS = 4 * 32,
};

typedef struct {
    int tile_n, warps;
    int prefetched; /* spans of each warp */
    int resident_groups;
} variant;

/* Tiles of 8 rows leave registers for twice the warps. */
enum { WIDE_FOR_8, DEEP_FOR_8, WIDE_FOR_16, DEEP_FOR_16, WIDE_FOR_MANY };
static const variant variants[] = {
    [WIDE_FOR_8] = {64, 8, 0, 2},  [DEEP_FOR_8] = {32, 16, 0, 1},   [WIDE_FOR_16] = {64, 4, 2, 2},
    [DEEP_FOR_16] = {32, 8, 0, 2}, [WIDE_FOR_MANY] = {64, 4, 0, 2},
};

static int tile_rows(product_shape shape)
{
    return shape.m <= 8 ? 8 : 16;
}

static int64_t count_tiles(product_shape shape, const variant *v)
{
    return ceil_div(shape.m, tile_rows(shape)) * ceil_div(shape.n, v->tile_n);
}

/* Each tile reads all of its rows, so many rows want wide tiles. Few tiles want more warps, to keep
 * the memory busy. */
static int favourite_variant(product_shape shape, const device_info *device)
{
    const bool has_few_tiles = count_tiles(shape, &variants[WIDE_FOR_8]) < device->compute_units;
    if (tile_rows(shape) == 8)
        return has_few_tiles ? DEEP_FOR_8 : WIDE_FOR_8;
    return has_few_tiles ? DEEP_FOR_16 : shape.m <= 16 ? WIDE_FOR_16 : WIDE_FOR_MANY;
}

/* The longest run of the depth that four lanes can load and that lies in one group, or else 0. */
static int choose_span(const contract_step *c)
{
    for (int bits = LONGEST_SPAN_BITS; bits >= SHORTEST_SPAN_BITS; bits /= 2) {
        const int span = bits / dtype_bits(c->b.type);
        if (c->depth % span == 0 && c->scales.depth % span == 0 && c->zero_points.depth % span == 0)
            return span;
    }
    return 0;
}

/* Nibbles by the byte. They must start on one. */
static view weight_bytes(const contract_step *c)
{
    const int per_byte = 8 / dtype_bits(c->b.type);
    return (view){c->b.slot, c->b.type, c->b.offset / per_byte,
                  .strides = {c->b.strides[0], c->b.strides[1] / per_byte}};
}

static void pass_groups(builder *b, const char *name, const weight_groups *groups, int span)
{
    if (!groups->depth)
        return;
    char spans[24];
    snprintf(spans, sizeof spans, "%s_spans", name);
    view values = groups->values;
    values.offset /= dtype_bits(values.type) == 4 ? 2 : 1;
    pass_view(b, name, &values, 2, 1);
    pass_divisor(b, spans, groups->depth / span);
}

static status plan_variant(planner *p, const step *s, const variant *v, int span)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    const view weights = weight_bytes(c);

    builder b;
    builder_init(&b, p, s);
    define(&b, "TILE_M", tile_rows(shape));
    define(&b, "TILE_N", v->tile_n);
    define(&b, "SPAN", span);
    define(&b, "PREFETCHED", v->prefetched);
    define(&b, "RESIDENT_GROUPS", v->resident_groups);
    define(&b, "IS_BF16", c->a.type == dnnl_bf16);
    define(&b, "WEIGHT_BITS", dtype_bits(c->b.type));
    define(&b, "IS_INTEGER", dtype_is_integer(c->b.type));
    define(&b, "IS_SIGNED", c->b.type == dnnl_s4 || c->b.type == dnnl_s8);
    define(&b, "HAS_SCALES", c->scales.depth > 0);
    define(&b, "HAS_POINTS", c->zero_points.depth > 0);
    define(&b, "POINT_BITS", c->zero_points.depth ? dtype_bits(c->zero_points.values.type) : 0);
    pass_index(&b, "m", shape.m);
    pass_index(&b, "spans", c->depth / span);
    pass_divisor(&b, "row_tiles", ceil_div(shape.m, tile_rows(shape)));
    pass_view(&b, "a", &c->a, 2, span / 4);
    pass_view(&b, "b", &weights, 2, span / 4 * dtype_bits(c->b.type) / 8);
    pass_groups(&b, "scales", &c->scales, span);
    pass_groups(&b, "points", &c->zero_points, span);

    print_epilogue(&b, &s->epilogue, &(epilogue_style){1, 4});
    include(&b, source_finish_cl);
    include_mma(&b, &(contract_step){.a = c->a, .b = c->a});
    include(&b, source_quantized_contract_cl);
    return builder_finish(&b, "quantized_contract",
                          (launch_shape){{count_tiles(shape, v)}, {32 * v->warps}});
}

static status plan_quantized(planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    TRY(check_mma(p->target.device));
    if (c->batch_rank > 0 || shape.m > MOST_ROWS || step_has_f64(s))
        return decline("it is not one product of at most %d rows, without f64", MOST_ROWS);
    const int span = choose_span(c), bits = dtype_bits(c->b.type);
    if (!span)
        return decline("the depth or a group is no multiple of %d", SHORTEST_SPAN_BITS / bits);
    const view weights = weight_bytes(c);
    if ((c->b.offset | c->b.strides[1]) * bits % 8 ||
        !moves_as_vector(p, &c->a, (int64_t[]){shape.m, shape.k}, 2, 1, span / 4) ||
        !moves_as_vector(p, &weights, (int64_t[]){shape.k, shape.n}, 2, 0, span / 4 * bits / 8))
        return decline("an operand is not contiguous and aligned along the depth");

    const int first = favourite_variant(shape, p->target.device);
    for (int i = 0; i < COUNT(variants); i++) {
        const variant *v = &variants[(first + i) % COUNT(variants)];
        if (plan_offer(p, "n%d_w%d_f%d", v->tile_n, v->warps, v->prefetched))
            return plan_variant(p, s, v, span);
    }
    return passed_over();
}

const implementation gpu_quantized_contract = {STEP_QUANTIZED_CONTRACT, "quantized",
                                               plan_quantized};
