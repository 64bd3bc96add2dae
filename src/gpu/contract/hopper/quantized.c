/* Many rows times quantised weights on Hopper, which are unpacked on their way to wgmma. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/contract/hopper/hopper.h"
#include "gpu/contract/mma.h"
#include "gpu/contract/repack.h"
#include "gpu/contract/weights.h"
#include "kernel_sources.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_ROWS = 17, TILE_N = 128, GROUP_SIZE = 384, SHORTEST_SPAN = 32 };
enum { MOST_STAGES = 8, MAPPING_BYTES = 8, BARRIER_BYTES = 2 * 8 * MOST_STAGES };

static const int heights[] = {32, 48, 64, 96, 128, 192, 256};

typedef struct {
    double cycles;
    tiling tile;
    int stages;
} config;

/* The longest run of K, within a K-block, that has one scale and one zero point. */
static int span_of(const contract_step *c, int tile_k)
{
    const int64_t scales = c->scales.k < c->k ? c->scales.k : 0;
    const int64_t points = c->zero_points.k < c->k ? c->zero_points.k : 0;
    return (int)gcd64(gcd64(tile_k, scales), points);
}

static int line_bytes(const contract_step *c, tiling tile)
{
    return tile.k * dtype_bits(c->b.type) / 8;
}

static int stage_bytes(const contract_step *c, tiling tile)
{
    return tile.m * tile.k * 2 +
           TILE_N * (line_bytes(c, tile) + tile.k / span_of(c, tile.k) * MAPPING_BYTES);
}

/* Whether the source's type holds the scales, and each weight less its zero point. */
static bool unpacks_in_pairs(const contract_step *c)
{
    const dtype points = c->zero_points.values.type;
    return dtype_bits(c->b.type) == 4 && dtype_is_integer(c->b.type) &&
           (!c->scales.k || c->scales.values.type == c->a.type) &&
           (!c->zero_points.k ||
            (dtype_is_integer(points) && dtype_bits(points) <= (c->a.type == dnnl_f16 ? 8 : 4)));
}

static status plan_config(planner *p, const step *s, const void *choice)
{
    const config *v = choice;
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    const int per_byte = 8 / dtype_bits(c->b.type);
    const int shared_bytes = v->stages * stage_bytes(c, v->tile) + BARRIER_BYTES;

    builder b;
    builder_init(&b, p, s);
    define(&b, "TILE_M", v->tile.m);
    define(&b, "TILE_N", TILE_N);
    define(&b, "SPAN", span_of(c, v->tile.k));
    define(&b, "STAGES", v->stages);
    define(&b, "SHARED_BYTES", shared_bytes);
    define(&b, "IS_BF16", c->a.type == dnnl_bf16);
    define(&b, "IS_INTEGER", dtype_is_integer(c->b.type));
    define(&b, "IS_SIGNED", c->b.type == dnnl_s4 || c->b.type == dnnl_s8);
    define(&b, "UNPACKS_IN_PAIRS", unpacks_in_pairs(c));
    text_print(&b.defines, "#define ELEMENT_NAME \"%s\"\n#define decode_weight decode_%s\n",
               dtype_name(c->a.type), dtype_name(c->b.type));
    print_epilogue(&b, &s->epilogue, &(epilogue_style){s->epilogue.rank - 1, 2});
    const int64_t tiles = pass_tiles(&b, s, v->tile, ceil_div(c->k, v->tile.k));
    pass_index(&b, "tiles", tiles);
    pass_index(&b, "k", c->k);
    pass_weight_groups(&b, c);
    hopper_pass_lines(&b, "source_map", c->a, round_up(c->k, 64), shape.m,
                      c->a.strides[c->batch_rank], 64, v->tile.m);
    hopper_pass_lines(&b, "weights_map", (view){c->b.slot, dnnl_u8, c->b.offset / per_byte},
                      c->k / per_byte, shape.n, c->b.strides[c->batch_rank + 1] / per_byte,
                      line_bytes(c, v->tile), TILE_N);
    include(&b, source_hopper_cu);
    print_wgmma(&b, (wgmma_form){v->tile.m, c->a.type, c->a.type, .a_is_in_registers = true});
    include(&b, source_hopper_quantized_unpack_cu);
    include(&b, source_hopper_quantized_cu);
    return builder_finish(&b, "hopper_quantized",
                          (launch_shape){{min64(tiles, p->target.device->compute_units)},
                                         {GROUP_SIZE},
                                         shared_bytes});
}

/* In cycles of a multiprocessor. */
static double predict(const step *s, const device_info *device, const config *v)
{
    enum { START = 3000, STORED_ROW = 14, PAIRED_UNPACKING = 5, SINGLE_UNPACKING = 8 };
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    const tiling tile = v->tile;
    const int64_t groups = ceil_div(shape.m, tile.m) * ceil_div(shape.n, tile.n) * tile.slices;
    /* These are for one term of K. */
    const double multiplying = tile.m / 16.0;
    const double unpacking = unpacks_in_pairs(c) ? PAIRED_UNPACKING : SINGLE_UNPACKING;
    const double fetching = TILE_N * dtype_bits(c->b.type) / 8.0 *
                            (double)min64(groups, device->compute_units) /
                            (double)ceil_div(shape.m, tile.m) / device->memory_bytes_per_cycle;
    const double terms = (double)(ceil_div(ceil_div(c->k, tile.k), tile.slices) * tile.k);
    return START +
           (double)ceil_div(groups, device->compute_units) *
               (terms * hypot(multiplying, fmax(unpacking, fetching)) + STORED_ROW * tile.m) +
           split_k_cycles(shape, device, tile.slices);
}

/* With as many split-K slices as pay. K-blocks are as long as leaves room for four stages. */
static config configure(const step *s, const device_info *device, int tile_m)
{
    const contract_step *c = &s->contract;
    const int room = device->dynamic_local_memory - BARRIER_BYTES;
    config v = {INFINITY, {tile_m, TILE_N, 128 * 8 / dtype_bits(c->b.type)}}, best = v;
    while (v.tile.k > 64 && (4 * stage_bytes(c, v.tile) > room || v.tile.k >= 2 * c->k))
        v.tile.k /= 2;
    v.stages = (int)min64(room / stage_bytes(c, v.tile), MOST_STAGES);
    const int64_t steps = ceil_div(c->k, v.tile.k);
    const int fewest = min_slices(s, steps);
    for (v.tile.slices = fewest; v.tile.slices <= max64(fewest, 16); v.tile.slices++) {
        v.cycles = can_split(s, steps, v.tile.slices) ? predict(s, device, &v) : INFINITY;
        best = v.cycles < best.cycles ? v : best;
    }
    return best;
}

static status check_weights(const planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    const int grain = 128 / dtype_bits(c->b.type);
    if (c->batch_rank > 0 || dtype_size(c->a.type) != 2 || contract_shape(s).m < FEWEST_ROWS)
        return decline("it is not one product of at least %d rows of f16 or bf16", FEWEST_ROWS);
    if (!c->allows_narrow_weights)
        return decline("the fpmath mode does not let weights be rounded to %s",
                       dtype_name(c->a.type));
    if (c->k % grain != 0 || span_of(c, 64) < SHORTEST_SPAN)
        return decline("K is no multiple of %d, or a group is none of %d", grain, SHORTEST_SPAN);
    if (c->b.strides[0] != 1 || c->b.strides[1] <= 0 ||
        (c->b.offset | c->b.strides[1]) % grain != 0 || !is_slot_aligned(p, c->b.slot))
        return decline("the weights are not contiguous and aligned along K");
    return hopper_check_geometry(s);
}

/* Has `s` read a copy of its source, in the order in which the kernel unpacks the weights. */
static status permute_source(planner *p, step *s)
{
    enum { COPYING_ITEMS = 256, CHUNK_TERMS = 8 };
    contract_step *c = &s->contract;
    if (!is_k_major(p, s, OPERAND_A))
        TRY(repack(p, s, OPERAND_A));
    const operand_lines from = lines_of(s, OPERAND_A);
    const int64_t dims[] = {from.dims[0], round_up(c->k, 64)};
    c->a = reserve_lines(p, &from, c->a.type, dims[1]);
    NEW(step, reach);
    step_set_copy(reach, &c->a, &from.elements, dims, 2);

    builder b;
    builder_init(&b, p, reach);
    define(&b, "WEIGHT_BITS", dtype_bits(c->b.type));
    pass_pointer(&b, "from", &from.elements, 1);
    pass_pointer(&b, "to", &c->a, 1);
    pass_index(&b, "from_stride", from.elements.strides[0]);
    pass_index(&b, "m", dims[0]);
    pass_index(&b, "k", c->k);
    pass_divisor(&b, "row_chunks", dims[1] / CHUNK_TERMS);
    include(&b, source_hopper_quantized_source_cu);
    return builder_finish(
        &b, "permute_source",
        (launch_shape){{ceil_div(dims[0] * dims[1], (int64_t)CHUNK_TERMS * COPYING_ITEMS)},
                       {COPYING_ITEMS}});
}

static status plan_quantized(planner *p, const step *original)
{
    const device_info *device = p->target.device;
    if (!device->has_tensor_maps)
        return decline("the device is not a Hopper under CUDA");
    TRY(check_quantized_step(p, original));
    TRY(check_weights(p, original));
    COPY_STEP(s, original);
    TRY(permute_source(p, s));

    const product_shape shape = contract_shape(s);
    config ranking[COUNT(heights)];
    int count = 0;
    for (; count < COUNT(heights) && (count == 0 || heights[count - 1] < shape.m); count++)
        ranking[count] = configure(s, device, heights[count]);
    qsort(ranking, count, sizeof *ranking, compare_costs);
    for (const config *v = ranking; v < ranking + count; v++)
        if (plan_offer(p, "%dx%dx%d_s%d_p%d", v->tile.m, TILE_N, v->tile.k, v->stages,
                       v->tile.slices))
            return plan_split_k(p, s, v->tile.slices, plan_config, v);
    return passed_over();
}

const implementation gpu_hopper_quantized = {STEP_QUANTIZED_CONTRACT, "hopper_quantized",
                                             plan_quantized};
