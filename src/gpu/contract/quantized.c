/* A few rows times quantised weights, which are unpacked on their way to NVIDIA's mma.sync. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/codegen/print_epilogue.h"
#include "gpu/contract/mma.h"
#include "gpu/contract/weights.h"
#include "gpu/selftest/selftest.h"
#include "kernel_sources.h"

#include <stdio.h>

enum {
    MOST_ROWS = 64, /* with more, it pays to dequantise once for a kernel with larger tiles */
    LONGEST_SPAN_BITS = 4 * 128,
    SHORTEST_SPAN_BITS = 4 * 32,
    BLOCK_COLUMNS = 16,
    MAX_BLOCKS = 8, /* of a tile, whose sums must fit in registers */
};

typedef struct {
    int tile_m, tile_n, span, warps;
} tile_config;

/* Each tile reads all of its rows, so tiles are as wide as they can be while they fill whole waves.
 */
static int preferred_blocks(product_shape shape, int tile_m, const device_info *device)
{
    const int64_t blocks = ceil_div(shape.n, BLOCK_COLUMNS);
    const int64_t tiles_in_wave = max64(device->compute_units / ceil_div(shape.m, tile_m), 1);
    return (int)ceil_div(blocks, tiles_in_wave * ceil_div(blocks, tiles_in_wave * MAX_BLOCKS));
}

/* The size of the kernel's warp_memory. */
static int64_t warp_bytes(const contract_step *c, const tile_config *v)
{
    const int span =
        v->tile_m * v->span * 2 + v->tile_n * (v->span * dtype_bits(c->b.type) / 8 + 8);
    return round_up(max64(span, v->tile_m * (v->tile_n + 4) * 4), 128);
}

/* Narrow tiles need more warps to keep the memory busy, and leave registers for them. */
static int choose_warps(const contract_step *c, const tile_config *v, const device_info *device)
{
    int warps = v->tile_n < 64 ? 16 : 8;
    while (warps * warp_bytes(c, v) > local_memory_room(device))
        warps /= 2;
    return warps;
}

/* With programmatic dependent launch (PDL), groups start on whichever multiprocessor has room, and
 * two on one would take twice as long. So each group of a single wave asks for over half of the
 * shared memory. */
static int dynamic_bytes(const contract_step *c, const tile_config *v, int64_t tiles,
                         const device_info *device)
{
    const int64_t least = tiles <= device->compute_units ? device->dynamic_local_memory / 2 + 1 : 0;
    return device->dynamic_local_memory ? (int)max64(v->warps * warp_bytes(c, v), least) : 0;
}

/* The longest run of K that four lanes can load and that lies in one group, or else 0. */
static int choose_span(const contract_step *c)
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

static status plan_tile_config(planner *p, const step *s, const tile_config *v)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    const view weights = weight_bytes(c);
    const int64_t row_tiles = ceil_div(shape.m, v->tile_m);
    const int64_t tiles = row_tiles * ceil_div(shape.n, v->tile_n);
    const int span = v->span;

    builder b;
    builder_init(&b, p, s);
    define(&b, "TILE_M", v->tile_m);
    define(&b, "TILE_N", v->tile_n);
    define(&b, "SPAN", span);
    define(&b, "IS_BF16", c->a.type == dnnl_bf16);
    define(&b, "WEIGHT_BITS", dtype_bits(c->b.type));
    define(&b, "IS_INTEGER", dtype_is_integer(c->b.type));
    define(&b, "IS_SIGNED", c->b.type == dnnl_s4 || c->b.type == dnnl_s8);
    define(&b, "HAS_SCALES", c->scales.k > 0);
    define(&b, "HAS_POINTS", c->zero_points.k > 0);
    define(&b, "POINT_BITS", c->zero_points.k ? dtype_bits(c->zero_points.values.type) : 0);
    define(&b, "B_IS_CONSTANT",
           is_slot_constant(p, c->b.slot) &&
               (!c->scales.k || is_slot_constant(p, c->scales.values.slot)) &&
               (!c->zero_points.k || is_slot_constant(p, c->zero_points.values.slot)));
    pass_index(&b, "m", shape.m);
    pass_index(&b, "spans", c->k / span);
    pass_divisor(&b, "row_tiles", row_tiles);
    pass_view(&b, "a", &c->a, 2, span / 4);
    pass_view(&b, "b", &weights, 2, span / 4 * dtype_bits(c->b.type) / 8);
    pass_groups(&b, "scales", &c->scales, span);
    pass_groups(&b, "points", &c->zero_points, span);

    print_epilogue(&b, &s->epilogue, &(epilogue_style){1, 4});
    include(&b, source_finish_cl);
    include_mma(&b, &(contract_step){.a = c->a, .b = c->a});
    include(&b, source_quantized_fetch_cl);
    include(&b, source_quantized_fallback_cl);
    include(&b, source_quantized_contract_cl);
    return builder_finish(
        &b, "quantized_contract",
        (launch_shape){{tiles}, {32 * v->warps}, dynamic_bytes(c, v, tiles, p->target.device)});
}

static status plan_quantized(planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    if (p->target.device->ptx_architecture < AMPERE)
        return decline("the device has no asynchronous copies");
    TRY(check_quantized_step(p, s));
    if (c->batch_rank > 0 || shape.m > MOST_ROWS || c->a.type == dnnl_f32)
        return decline("it is not one product of at most %d rows of f16 or bf16", MOST_ROWS);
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

    TRY(selftest_admit(p, FAMILY_MMA_QUANTIZED));
    const int tile_m = shape.m <= 8 ? 8 : 16;
    const int first = preferred_blocks(shape, tile_m, p->target.device);
    for (int i = 0; i < MAX_BLOCKS; i++) {
        tile_config v = {tile_m, BLOCK_COLUMNS * (1 + (first - 1 + i) % MAX_BLOCKS), span};
        v.warps = choose_warps(c, &v, p->target.device);
        if (plan_offer(p, "%dx%d_w%d", v.tile_m, v.tile_n, v.warps))
            return plan_tile_config(p, s, &v);
    }
    return passed_over();
}

const implementation gpu_quantized_contract = {STEP_QUANTIZED_CONTRACT, "quantized",
                                               plan_quantized};
