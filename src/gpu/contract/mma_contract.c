/* Contract steps on the tensor cores of NVIDIA's Turing and later, by mma.sync. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/contract/mma_tiles.h"
#include "gpu/contract/repack.h"
#include "gpu/contract/weights.h"
#include "gpu/selftest/selftest.h"
#include "kernel_sources.h"

/* Without ldmatrix, the kernel takes f64 weights with their columns contiguous too. */
static bool has_transposed_b(const planner *p, const step *s)
{
    return s->contract.b.type == dnnl_f64 && s->contract.spatial_rank == 0 &&
           !is_k_major(p, s, OPERAND_B) && is_mn_major(p, s, OPERAND_B);
}

static bool is_read_in_place(const planner *p, const step *s, contract_operand which)
{
    if (which == OPERAND_B && (s->contract.is_quantized || has_transposed_b(p, s)))
        return true;
    return is_k_major(p, s, which) ||
           (p->target.device->ptx_architecture >= AMPERE && is_read_in_words(p, s, which));
}

static int choose_width(const planner *p, const step *s, const mma_tile *tile)
{
    const epilogue *e = &s->epilogue;
    const view *out = epilogue_output(e);
    const int width = (int)gcd64(8, tile->warp_n / 4);
    return !step_has_f64(s) && dtype_size(out->type) <= 2 &&
                   moves_as_vector(p, out, e->dims, e->rank, e->rank - 1, width)
               ? width
               : 2;
}

/* The epilogue takes as many rows, and then packs of columns, as it has registers for operands. */
static void define_block(builder *b, const step *s, const mma_tile *tile, int width)
{
    enum { OPERAND_BYTES = 192 };
    const epilogue *e = &s->epilogue;
    int64_t of_row = 0, of_column = 0;
    for (int v = 0; v < e->view_count; v++) {
        bool varies = false;
        for (int axis = s->contract.batch_rank; axis < e->rank - 1; axis++)
            varies |= e->views[v].strides[axis] != 0;
        const int lanes = e->views[v].strides[e->rank - 1] ? width : 1;
        if (is_read_in_lanes(e, v))
            *(varies ? &of_row : &of_column) += round_up(lanes * dtype_size(e->views[v].type), 4);
    }
    int rows = tile->warp_m / 8, packs = tile->warp_n / 4 / width;
    while (rows > 1 && rows * of_row + of_column > OPERAND_BYTES)
        rows = rows % 2 ? 1 : rows / 2;
    while (packs > 1 && packs * (rows * of_row + of_column) > OPERAND_BYTES)
        packs /= 2;
    define(b, "BLOCK_ROWS", rows);
    define(b, "BLOCK_PACKS", packs);
}

/* With programmatic dependent launch (PDL), groups start wherever there is room. Asking for more
 * shared memory than is used spreads them evenly. */
static int dynamic_bytes(const mma_choice *v, const device_info *device)
{
    const int crowding = unit_local_memory(device) / (v->resident + 1) - RESERVED_LOCAL_BYTES + 128;
    return device->dynamic_local_memory ? (int)max64(mma_tile_bytes(v->tile), crowding) : 0;
}

static status plan_choice(planner *p, const step *s, const void *choice)
{
    enum { MOST_GROUPS = 1 << 20 };
    const mma_choice *v = choice;
    const device_info *device = p->target.device;
    const int size = dtype_size(s->contract.a.type);
    const tiling tile = {v->tile->m, v->tile->n, v->tile->row_bytes / size, v->slices};

    builder b;
    builder_init(&b, p, s);
    define(&b, "TILE_M", tile.m);
    define(&b, "TILE_N", tile.n);
    define(&b, "WARP_M", v->tile->warp_m);
    define(&b, "WARP_N", v->tile->warp_n);
    define(&b, "ROW_BYTES", v->tile->row_bytes);
    define(&b, "STAGES", v->tile->stages);
    define(&b, "RESIDENT_GROUPS", v->tile->resident);
    define(&b, "B_IS_TRANSPOSED", has_transposed_b(p, s));
    define(&b, "A_IS_ALIGNED", is_k_major(p, s, OPERAND_A));
    define(&b, "B_IS_ALIGNED", s->contract.is_quantized || is_k_major(p, s, OPERAND_B));
    const epilogue *e = &s->epilogue;
    const int width = choose_width(p, s, v->tile);
    define_block(&b, s, v->tile, width);
    print_epilogue(&b, e, &(epilogue_style){e->rank - 1, width, sums_integers(s)});
    const int64_t tiles =
        pass_tiles(&b, s, tile, count_gathered_steps(s, tile.k, CHUNK_BYTES / size));
    /* OpenCL has no launch bounds, so only eight warps are sure to have registers. */
    const bool persists =
        device->dynamic_local_memory || v->resident * mma_tile_warps(v->tile) <= 8;
    const int64_t groups =
        min64(tiles, persists ? device->compute_units * v->resident : MOST_GROUPS);
    pass_index(&b, "tiles", tiles);
    pass_index(&b, "groups", groups);
    pass_chunked_operands(&b, s);
    include_mma(&b, &s->contract);
    include(&b, source_mma_contract_loader_cl);
    include(&b, source_mma_contract_cl);
    return builder_finish(
        &b, "mma_contract",
        (launch_shape){{groups}, {32 * mma_tile_warps(v->tile)}, dynamic_bytes(v, device)});
}

static status check_work(const planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    const device_info *device = p->target.device;
    TRY(check_mma(device, c->a.type));
    if (c->is_quantized)
        return check_weight_chunks(p, s);
    /* Only Hopper's tensor cores are known to beat its multiply-adds in f64. */
    if (c->a.type == dnnl_f64 && c->b.type == dnnl_f64 && device->has_tensor_maps &&
        contract_shape(s).k >= 16)
        return dnnl_success;
    return check_tensor_core_work(s);
}

static kernel_family family_of(dtype type)
{
    return type == dnnl_f16      ? FAMILY_MMA_F16
           : type == dnnl_bf16   ? FAMILY_MMA_BF16
           : is_f8(type)         ? FAMILY_MMA_F8
           : dtype_is_byte(type) ? FAMILY_MMA_BYTES
                                 : FAMILY_MMA_TF32;
}

static status plan_mma(planner *p, const step *original)
{
    const device_info *device = p->target.device;
    TRY(check_work(p, original));
    COPY_STEP(s, original);
    TRY(merge_taps_into_k(p, s));
    if (device->ptx_architecture < AMPERE && s->contract.k * dtype_size(s->contract.a.type) % 8)
        return decline("Turing copies lines only in pieces of 8 bytes");
    for (contract_operand which = OPERAND_A; which <= OPERAND_B; which++)
        if (!is_read_in_place(p, s, which))
            TRY(repack(p, s, which));

    TRY(selftest_admit(p, family_of(s->contract.a.type)));
    mma_choice ranking[MOST_MMA_TILES];
    const int count = rank_mma_tiles(s, device, ranking);
    for (const mma_choice *v = ranking; v < ranking + count; v++)
        if (plan_offer(p, "%dx%dx%d_w%d_s%d_p%d", v->tile->m, v->tile->n,
                       v->tile->row_bytes / dtype_size(s->contract.a.type), mma_tile_warps(v->tile),
                       v->tile->stages, v->slices))
            return plan_split_k(p, s, v->slices, plan_choice, v);
    return passed_over();
}

const implementation gpu_mma_contract = {STEP_CONTRACT, "mma", plan_mma};
const implementation gpu_quantized_mma = {STEP_QUANTIZED_CONTRACT, "mma", plan_mma};
