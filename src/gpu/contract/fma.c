/* Contract steps by plain multiply-adds. This accepts everything, on every device. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/contract/mma.h"
#include "gpu/contract/weights.h"
#include "kernel_sources.h"

#include <math.h>
#include <stdlib.h>

/* In the registers of one work-item. Intel's GPUs have 128 for a whole sub-group, and unpacking
 * weights takes its share. */
static int most_sum_bytes(const device_info *device, const step *s)
{
    return device->block_read_sizes && !device->is_cpu ? 128 : s->contract.is_quantized ? 256 : 512;
}

typedef struct {
    tile_speed speed;
    int item_m, item_n;
} tile_config;

/* A group has at least as many items as its tile has rows or columns, which its loads rely on. */
static const tile_config tile_configs[] = {
    {{{128, 128, 8}, 100, 900, 2}, 16, 8}, {{{128, 64, 16}, 93, 1000, 3}, 8, 8},
    {{{64, 64, 16}, 65, 700, 4}, 4, 4},    {{{32, 32, 16}, 53, 700, 12}, 4, 4},
    {{{16, 64, 16}, 48, 700, 12}, 4, 4},
};

static int group_size_of(const tile_config *v)
{
    return v->speed.tile.m / v->item_m * (v->speed.tile.n / v->item_n);
}

typedef struct {
    int width;
    bool is_along_k;
} loading;

/* Loads follow the operand's contiguous direction, four elements at a time if they can. */
static loading choose_loading(const planner *p, const step *s, const view *v, const int64_t *dims,
                              int k_axis, int line_axis, int elements_per_item)
{
    const int rank = s->epilogue.rank;
    const bool is_along_k =
        dims[line_axis] == 1 ||
        (dims[k_axis] > 1 && imaxabs(v->strides[k_axis]) <= imaxabs(v->strides[line_axis]));
    const int axis = is_along_k ? k_axis : line_axis;
    const bool crosses_pixels = !is_along_k && v == &s->contract.a && s->contract.spatial_rank > 0;
    const bool is_unpacked = v == &s->contract.b && s->contract.is_quantized;
    const bool is_vector = !crosses_pixels && !is_unpacked && elements_per_item % 4 == 0 &&
                           dims[axis] % 4 == 0 && moves_as_vector(p, v, dims, rank, axis, 4);
    return (loading){is_vector ? 4 : 1, is_along_k};
}

static status plan_tile_config(planner *p, const step *s, const void *choice)
{
    const ranked_tile *ranked = choice;
    const tile_config *v = &tile_configs[ranked->config];
    const contract_step *c = &s->contract;
    const int last = s->epilogue.rank - 1, group_size = group_size_of(v);
    tiling tile = v->speed.tile;
    tile.slices = ranked->slices;
    int64_t a_dims[MAX_RANK], b_dims[MAX_RANK];
    contract_operand_dims(s, a_dims, b_dims);
    const loading a =
        choose_loading(p, s, &c->a, a_dims, last, last - 1, tile.m * tile.k / group_size);
    const loading b_loading =
        choose_loading(p, s, &c->b, b_dims, c->batch_rank, last, tile.n * tile.k / group_size);

    builder b;
    builder_init(&b, p, s);
    define(&b, "TILE_M", tile.m);
    define(&b, "TILE_N", tile.n);
    define(&b, "ITEM_M", v->item_m);
    define(&b, "ITEM_N", v->item_n);
    define(&b, "RESIDENT_GROUPS", min64(v->speed.resident_groups, 2));
    define(&b, "A_WIDTH", a.width);
    define(&b, "A_ALONG_K", a.is_along_k);
    define(&b, "B_WIDTH", b_loading.width);
    define(&b, "B_ALONG_K", b_loading.is_along_k);
    print_epilogue(&b, &s->epilogue, &(epilogue_style){last, 4, sums_integers(s)});
    const int64_t tiles = pass_tiles(&b, s, tile, count_gathered_steps(s, tile.k, 1));
    pass_portable_operands(&b, s, a.width, b_loading.width);
    include(&b, source_contract_cl);
    return builder_finish(&b, "fma_contract", (launch_shape){{tiles}, {group_size}});
}

/* Returns how many tiles fit the device. */
static int rank_tiles(const step *s, const device_info *device, ranked_tile *ranking)
{
    const int size = step_has_f64(s) || largest_integer_sum(s) > INT32_MAX ? 8 : 4;
    int count = 0;
    for (int i = 0; i < COUNT(tile_configs); i++) {
        const tiling tile = tile_configs[i].speed.tile;
        if (group_size_of(&tile_configs[i]) <= device->max_group_size &&
            size * tile_configs[i].item_m * tile_configs[i].item_n <= most_sum_bytes(device, s) &&
            2 * size * tile.k * (tile.m + tile.n + 8) <= device->local_memory)
            ranking[count++] = rank_tile(s, device, i, tile_configs[i].speed, 1);
    }
    qsort(ranking, count, sizeof *ranking, compare_costs);
    return count;
}

double fma_cycles(const step *s, const device_info *device)
{
    ranked_tile ranking[COUNT(tile_configs)];
    return rank_tiles(s, device, ranking) ? ranking[0].cycles : INFINITY;
}

static status plan_fma(planner *p, const step *s)
{
    ranked_tile ranking[COUNT(tile_configs)];
    const int count = rank_tiles(s, p->target.device, ranking);
    if (count == 0)
        return decline("the device's work-groups are too small");
    for (const ranked_tile *r = ranking; r < ranking + count; r++) {
        const tile_config *v = &tile_configs[r->config];
        if (plan_offer(p, "%dx%d_p%d", v->speed.tile.m, v->speed.tile.n, r->slices))
            return plan_split_k(p, s, r->slices, plan_tile_config, r);
    }
    return passed_over();
}

const implementation gpu_fma_contract = {STEP_CONTRACT, "fma", plan_fma};

/* With many rows, a dequantised copy takes little of the time, and may reach matrix units. */
static status plan_quantized(planner *p, const step *s)
{
    enum { FEW_ROWS = 16, SMALL_COPY = 8 << 20 /* elements */ };
    const device_info *device = p->target.device;
    const product_shape shape = contract_shape(s);
    const contract_step *c = &s->contract;
    const bool is_narrow = c->a.type == dnnl_f32 ? c->allows_tf32 : c->allows_narrow_weights;
    const bool has_units = device->matrix || check_mma(device, c->a.type) == dnnl_success;
    const bool reaches_units = device->has_tensor_maps || (is_narrow && has_units);
    if (shape.m > FEW_ROWS && (reaches_units || shape.n * shape.k <= SMALL_COPY))
        return decline("with over %d rows, it is faster to dequantise first", FEW_ROWS);
    TRY(check_quantized_step(p, s));
    return plan_fma(p, s);
}

const implementation gpu_quantized_fma = {STEP_QUANTIZED_CONTRACT, "fma", plan_quantized};
