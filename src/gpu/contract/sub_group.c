/* Contract steps by multiply-adds in Intel's sub-groups, which read and write in blocks. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/contract/repack.h"
#include "gpu/contract/tiling.h"
#include "gpu/selftest/selftest.h"
#include "kernel_sources.h"

enum { SUB_GROUP_SIZE = 16, WIDTH = 2, PACK_LENGTH = SUB_GROUP_SIZE * WIDTH };
/* The sub-groups of a tile share nothing but the cache. */
enum { TILE_M = 32, TILE_N = 64 };

static const tile_speed speed = {{TILE_M, TILE_N, PACK_LENGTH}, 90, 900, 8};

/* Of one sub-group. Chips that also have sub-groups of 8 have registers half as wide. */
static int count_rows(const device_info *device)
{
    return device->sub_group_sizes & 8 ? 4 : 8;
}

static int group_size_of(const device_info *device)
{
    return TILE_M * TILE_N / (count_rows(device) * WIDTH);
}

static bool has_contiguous_columns(const step *s)
{
    return s->contract.b.strides[s->epilogue.rank - 1] == 1;
}

static status plan_product(planner *p, const step *s, const void *choice)
{
    tiling tile = speed.tile;
    tile.slices = ((const ranked_tile *)choice)->slices;
    const bool is_b_along_k = !has_contiguous_columns(s);

    builder b;
    builder_init(&b, p, s);
    define(&b, "TILE_M", tile.m);
    define(&b, "TILE_N", tile.n);
    define(&b, "ROWS", count_rows(p->target.device));
    define(&b, "A_IN_BLOCKS", is_k_major(p, s, OPERAND_A));
    define(&b, "B_IN_BLOCKS", is_mn_major(p, s, OPERAND_B));
    define(&b, "B_ALONG_K", is_b_along_k);
    print_epilogue(&b, &s->epilogue,
                   &(epilogue_style){s->epilogue.rank - 1, WIDTH, sums_integers(s),
                                     .sub_group_size = SUB_GROUP_SIZE});
    const int64_t tiles = pass_tiles(&b, s, tile, count_gathered_steps(s, tile.k, tile.k));
    pass_gathered_operands(&b, s, &s->contract.b, WIDTH, is_b_along_k ? 4 : WIDTH, tile.k);
    include(&b, source_sub_group_contract_cl);
    return builder_finish(&b, "sub_group_contract",
                          (launch_shape){{tiles}, {group_size_of(p->target.device)}});
}

static status plan_sub_groups(planner *p, const step *s)
{
    const device_info *device = p->target.device;
    const contract_step *c = &s->contract;
    if (!(device->block_read_sizes & SUB_GROUP_SIZE))
        return decline("the device has no block reads");
    if (device->max_group_size < group_size_of(device))
        return decline("the device's work-groups are too small");
    if (step_has_f64(s))
        return decline("the step computes in f64");
    TRY(check_narrow_sums(s));
    if (c->a.strides[s->epilogue.rank - 1] != 1 || c->k < SUB_GROUP_SIZE)
        return decline("the first operand has no long lines along K");
    if (!has_contiguous_columns(s) && (c->k % 4 != 0 || !is_k_major(p, s, OPERAND_B)))
        return decline("the second operand has neither contiguous rows nor aligned columns");
    TRY(selftest_admit(p, FAMILY_SUB_GROUP_CONTRACT));

    const ranked_tile r = rank_tile(s, device, 0, speed, PACK_LENGTH);
    if (!plan_offer(p, "%dx%d_p%d", speed.tile.m, speed.tile.n, r.slices))
        return passed_over();
    return plan_split_k(p, s, r.slices, plan_product, &r);
}

const implementation gpu_sub_group_contract = {STEP_CONTRACT, "sub_group", plan_sub_groups};
