/* A few rows times quantised weights, which are unpacked on their way to NVIDIA's mma.sync. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/codegen/print_epilogue.h"
#include "gpu/contract/quantized_spans.h"
#include "gpu/selftest/selftest.h"
#include "kernel_sources.h"
#include "plan/gating.h"

enum {
    MOST_ROWS = 64, /* with more, it pays to dequantise once for a kernel with larger tiles */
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

/* Unless `second` is null, it has the weights of each tile's second half, which give input 1. */
static status plan_tile_config(planner *p, const step *s, const contract_step *second,
                               const tile_config *v)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    const int64_t row_tiles = ceil_div(shape.m, v->tile_m);
    const int64_t tiles = row_tiles * ceil_div(shape.n, v->tile_n / (second ? 2 : 1));

    builder b;
    builder_init(&b, p, s);
    define(&b, "TILE_M", v->tile_m);
    define(&b, "TILE_N", v->tile_n);
    define(&b, "B_IS_CONSTANT", has_constant_weights(b.planner, c));
    define(&b, "IS_GATED", second != NULL);
    pass_index(&b, "m", shape.m);
    pass_divisor(&b, "row_tiles", row_tiles);

    print_epilogue(&b, &s->epilogue, &(epilogue_style){1, 4});
    include_spans(&b, c, second);
    include(&b, source_quantized_fetch_cl);
    include(&b, source_quantized_contract_cl);
    return builder_finish(
        &b, "quantized_contract",
        (launch_shape){{tiles}, {32 * v->warps}, dynamic_bytes(c, v, tiles, p->target.device)});
}

static status plan_quantized(planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    if (shape.m > MOST_ROWS)
        return decline("it has over %d rows", MOST_ROWS);
    TRY(check_spans(p, s));
    TRY(selftest_admit(p, FAMILY_MMA_QUANTIZED));
    const int tile_m = shape.m <= 8 ? 8 : 16, span = choose_span(c);
    const int first = preferred_blocks(shape, tile_m, p->target.device);
    for (int i = 0; i < MAX_BLOCKS; i++) {
        tile_config v = {tile_m, BLOCK_COLUMNS * (1 + (first - 1 + i) % MAX_BLOCKS), span};
        v.warps = choose_warps(c, &v, p->target.device);
        if (plan_offer(p, "%dx%d_w%d", v.tile_m, v.tile_n, v.warps))
            return plan_tile_config(p, s, NULL, &v);
    }
    return passed_over();
}

static status plan_gated(planner *p, const step *const *steps, int count, int *taken)
{
    enum { MOST_GATED_ROWS = 16, HALF_BLOCKS = 2 /* a half is whole runs of 32 mappings */ };
    (void)count;
    const device_info *device = p->target.device;
    NEW(gated_product, both);
    TRY(join_gated(p, steps, 0, both));
    const step *s = &both->step;
    const contract_step *c = &s->contract, *second = &both->second;
    TRY(check_spans(p, steps[0]));
    TRY(check_spans(p, s));
    product_shape shape = contract_shape(s);
    if (shape.m > MOST_GATED_ROWS || !are_constant_twins(p, c, second))
        return decline("they are not a few rows by constant weights that lie alike");
    TRY(selftest_admit(p, FAMILY_MMA_QUANTIZED));
    shape.n *= 2;
    tile_config v = {shape.m <= 8 ? 8 : 16, .span = choose_span(c)};
    v.tile_n = BLOCK_COLUMNS *
               (int)round_up(preferred_blocks(shape, v.tile_m, device), INT64_C(2) * HALF_BLOCKS);
    v.warps = choose_warps(c, &v, device);
    TRY(plan_tile_config(p, s, second, &v));
    plan_spare_buffer(p, both->spared_slot);
    *taken = 2;
    return dnnl_success;
}

const fuser gpu_quantized_gated = {
    {1 << STEP_QUANTIZED_CONTRACT, 1 << STEP_QUANTIZED_CONTRACT | 1 << STEP_MAP},
    "quantized_gated",
    plan_gated};
const implementation gpu_quantized_contract = {STEP_QUANTIZED_CONTRACT, "quantized",
                                               plan_quantized};
