/* Convolutions with few channels to a group, on the tensor cores of Turing and later. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/contract/mma.h"
#include "gpu/contract/repack.h"
#include "gpu/contract/tiling.h"
#include "gpu/selftest/selftest.h"
#include "kernel_sources.h"

#include <math.h>
#include <stdlib.h>

/* The axes of a step with one batch axis, which counts the groups. */
enum { GROUP_AXIS, IMAGE_AXIS, H_AXIS, W_AXIS, CHANNEL_AXIS, RANK };
enum { MOST_STEPS = 25, MAX_GROUP_CHANNELS = 16, MAX_STEM_CHANNELS = 4 };

typedef struct {
    double cycles;
    int warps, row_blocks; /* of 16 pixels, to each warp */
    int tile_h, tile_w, groups, columns;
    int shared_bytes, resident_groups;
} patch_config;

static int quads_per_tap(const contract_step *c)
{
    return (int)ceil_div(c->k, 4);
}

static int64_t count_steps(const contract_step *c)
{
    return ceil_div(count_taps(c->spatial, 2) * quads_per_tap(c), 4);
}

/* The gap after a pixel's groups moves the next pixel to other banks. */
static int pixel_quads(const contract_step *c, int groups)
{
    return groups * quads_per_tap(c) + (groups == 1 ? 0 : quads_per_tap(c) > 2 ? 4 : 2);
}

static int64_t patch_side(const sliding_axis *axis, int outputs)
{
    return (outputs - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
}

/* Down for axis 0, and across for 1. */
static int64_t count_tiles_along(const epilogue *e, const patch_config *config, int axis)
{
    return ceil_div(e->dims[H_AXIS + axis], axis ? config->tile_w : config->tile_h);
}

static int64_t count_tiles(const epilogue *e, const patch_config *config)
{
    return e->dims[IMAGE_AXIS] * count_tiles_along(e, config, 0) * count_tiles_along(e, config, 1);
}

static int64_t count_weight_tiles(const epilogue *e, const patch_config *config)
{
    return ceil_div(e->dims[GROUP_AXIS], config->groups) *
           ceil_div(e->dims[CHANNEL_AXIS], config->columns);
}

/* The kernel is bound by shared memory, given enough warps to hide latency. */
static void predict(const step *s, const device_info *device, patch_config *config)
{
    const contract_step *c = &s->contract;
    const double pixels = (double)patch_side(&c->spatial[0], config->tile_h) *
                          (double)patch_side(&c->spatial[1], config->tile_w);
    const double weight_quads = (double)count_steps(c) * 4 * config->groups * config->columns;
    const double bytes = 8 * (pixels * pixel_quads(c, config->groups) + weight_quads) + 16;
    const double room = (double)local_memory_room(device);
    config->cycles = INFINITY;
    if (bytes > room)
        return;
    const int sums = 4 * config->row_blocks * (int)max64(config->columns / 8, 8 / config->columns);
    const int registers = (int)round_up(sums + count_steps(c) + config->columns / 2 + 48, 8);
    config->shared_bytes = (int)bytes;
    config->resident_groups = (int)fmax(
        1, fmin(room / (bytes + RESERVED_LOCAL_BYTES), 2048.0 / registers / config->warps));

    const double reading =
        config->warps *
        (weight_quads / 16 + (double)count_steps(c) * config->groups * config->row_blocks * 4);
    const double storing = config->warps * config->row_blocks * config->groups * config->columns;
    const double fetching = pixels * config->groups * quads_per_tap(c) / 4;
    const int64_t rounds =
        ceil_div(count_tiles(&s->epilogue, config) * count_weight_tiles(&s->epilogue, config),
                 device->compute_units);
    const double together = (double)min64(rounds, config->resident_groups);
    config->cycles =
        (double)rounds * ((reading + storing + fetching) * (1 + 32 / (together * config->warps)) +
                          2000 / together) +
        together * weight_quads;
}

/* The best shape of tile for a number of warps. */
static patch_config shape_tile(const step *s, const device_info *device, patch_config config)
{
    const int64_t *dims = s->epilogue.dims;
    const int pixels = 16 * config.warps * config.row_blocks;
    patch_config best = {INFINITY};
    for (int width = (int)min64(dims[W_AXIS], pixels); width > 0; width--) {
        config.tile_w = width;
        config.tile_h = (int)ceil_div(dims[H_AXIS], ceil_div(dims[H_AXIS], pixels / width));
        predict(s, device, &config);
        if (config.cycles < best.cycles)
            best = config;
    }
    return best;
}

/* Whether pairs of quads are 16 aligned bytes of the source, within one group or across two. */
static bool copies_chunks(const planner *p, const step *s, int groups)
{
    const contract_step *c = &s->contract;
    int64_t dims[MAX_RANK], b_dims[MAX_RANK];
    contract_operand_dims(s, dims, b_dims);
    if (c->k == 4 && c->a.strides[GROUP_AXIS] == 4 && dims[GROUP_AXIS] % 2 == 0 && groups % 2 == 0)
        dims[GROUP_AXIS] = 1;
    else if (c->k % 8 != 0)
        return false;
    return moves_as_vector(p, &c->a, dims, RANK, CHANNEL_AXIS, 8);
}

static void define_shape(builder *b, const step *s, const patch_config *config)
{
    const contract_step *c = &s->contract;
    for (int i = 0; i < 2; i++) {
        define(b, i ? "TILE_W" : "TILE_H", i ? config->tile_w : config->tile_h);
        define(b, i ? "TAPS_W" : "TAPS_H", c->spatial[i].taps);
        define(b, i ? "STRIDE_W" : "STRIDE_H", c->spatial[i].stride);
        define(b, i ? "DILATION_W" : "DILATION_H", c->spatial[i].dilation);
    }
    define(b, "ROW_AXIS", IMAGE_AXIS);
    define(b, "H_AXIS", H_AXIS);
    define(b, "W_AXIS", W_AXIS);
    define(b, "CHANNELS", c->k);
    define(b, "PADDED_CHANNELS", round_up(c->k, 4));
    define(b, "GROUPS", config->groups);
    define(b, "COLUMNS", config->columns);
    define(b, "ROW_BLOCKS", config->row_blocks);
    define(b, "PIXEL_QUADS", pixel_quads(c, config->groups));
    define(b, "FETCHED_QUADS", 1 + copies_chunks(b->planner, s, config->groups));
    define(b, "RESIDENT_GROUPS", config->resident_groups);
}

static status plan_config(planner *p, const step *s, const patch_config *config)
{
    const contract_step *c = &s->contract;
    const epilogue *e = &s->epilogue;
    const device_info *device = p->target.device;

    const int64_t tiles = count_tiles(e, config), weight_tiles = count_weight_tiles(e, config);
    const int64_t room =
        max64(1, (int64_t)device->compute_units * config->resident_groups / weight_tiles);
    const int64_t at_once = min64(tiles, room);

    builder b;
    builder_init(&b, p, s);
    define_shape(&b, s, config);
    pass_view(&b, "a", &c->a, RANK, 1);
    pass_view(&b, "b", &c->b, RANK, 1);
    pass_window(&b, c);
    pass_index(&b, "groups", e->dims[GROUP_AXIS]);
    pass_index(&b, "tiles", tiles);
    pass_index(&b, "tiles_at_once", at_once);
    pass_divisor(&b, "tiles_down", count_tiles_along(e, config, 0));
    pass_divisor(&b, "tiles_across", count_tiles_along(e, config, 1));
    pass_divisor(&b, "group_tiles", ceil_div(e->dims[GROUP_AXIS], config->groups));
    pass_divisor(&b, "column_tiles", ceil_div(e->dims[CHANNEL_AXIS], config->columns));
    print_epilogue(&b, e,
                   &(epilogue_style){CHANNEL_AXIS, (int)min64(8, max64(2, config->columns / 4))});
    include(&b, source_finish_cl);
    include_mma(&b, c);
    pass_order(&b);
    include(&b, source_patch_contract_cl);
    return builder_finish(&b, "patch_contract",
                          (launch_shape){{at_once * weight_tiles},
                                         {32 * config->warps},
                                         device->dynamic_local_memory ? config->shared_bytes : 0});
}

static status check_patch(const step *s, const device_info *device)
{
    const contract_step *c = &s->contract;
    TRY(check_mma(device, c->a.type));
    TRY(check_tensor_core_work(s));
    if (dtype_size(c->a.type) != 2 || c->spatial_rank != 2 || c->batch_rank > 1)
        return decline("this is no 2D convolution of 16-bit floats");
    if (c->k > (c->batch_rank ? MAX_GROUP_CHANNELS : MAX_STEM_CHANNELS) ||
        count_steps(c) > MOST_STEPS)
        return decline("%" PRId64 " channels by %" PRId64 " taps are too many for a patch", c->k,
                       count_taps(c->spatial, 2));
    return dnnl_success;
}

static status plan_patch(planner *p, const step *original)
{
    static const struct {
        int warps, row_blocks, quads; /* a pixel of the patch has about that many */
    } tile_configs[] = {{8, 2, 16}, {4, 2, 16}, {2, 2, 16}, {8, 2, 8},
                        {4, 2, 8},  {4, 1, 8},  {8, 1, 8}};
    TRY(check_patch(original, p->target.device));
    TRY(selftest_admit(p, FAMILY_MMA_PATCH));
    COPY_STEP(s, original);
    if (s->contract.batch_rank == 0)
        insert_batch_axis(s, 1);
    const int64_t *dims = s->epilogue.dims;
    const int columns = (int)min64(64, max64(2, power_of_two_at_least(dims[CHANNEL_AXIS])));
    const int unit_groups = (int)max64(1, 8 / columns);

    patch_config ranking[COUNT(tile_configs)];
    for (int i = 0; i < COUNT(tile_configs); i++) {
        const int64_t groups =
            min64(dims[GROUP_AXIS], tile_configs[i].quads / quads_per_tap(&s->contract));
        ranking[i] = shape_tile(s, p->target.device,
                                (patch_config){.warps = tile_configs[i].warps,
                                               .row_blocks = tile_configs[i].row_blocks,
                                               .groups = (int)round_up(groups, unit_groups),
                                               .columns = columns});
    }
    qsort(ranking, COUNT(tile_configs), sizeof *ranking, compare_costs);
    for (const patch_config *c = ranking; c < ranking + COUNT(tile_configs) && isfinite(c->cycles);
         c++)
        if (plan_offer(p, "%dx%d_w%dx%d_g%d", c->tile_h, c->tile_w, c->warps, c->row_blocks,
                       c->groups))
            return plan_config(p, s, c);
    return decline("no patch is left that fits in shared memory");
}

const implementation gpu_patch_contract = {STEP_CONTRACT, "patch", plan_patch};
