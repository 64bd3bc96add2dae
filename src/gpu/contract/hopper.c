/* Contract steps on Hopper, by TMA and wgmma. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/contract/hopper.h"
#include "gpu/contract/mma.h"
#include "gpu/contract/repack.h"
#include "kernel_sources.h"

typedef struct {
    hopper_access access;
    hopper_config config;
} hopper_choice;

static void define_config(builder *b, const hopper_config *c)
{
    define(b, "TILE_M", c->tile.m);
    define(b, "A_LINES", c->a_lines);
    define(b, "TILE_N", c->tile.n);
    define(b, "WARPGROUPS", c->warpgroups);
    define(b, "CONSUMERS", c->consumers);
    define(b, "CLUSTER_M", c->cluster_m);
    define(b, "CLUSTER_N", c->cluster_n);
    define(b, "CLUSTER_SIZE", (int64_t)c->cluster_m * c->cluster_n);
    define(b, "KEEPS_B", c->keeps_b);
    define(b, "STAGES", c->stages);
    define(b, "PIECE_N", c->piece_n);
    define(b, "STAGED_PIECES", c->staged_pieces);
    define(b, "SHARED_BYTES", c->shared_bytes);
    define(b, "CONSUMER_REGISTERS", c->consumer_registers);
    define(b, "PRODUCER_REGISTERS", c->consumers * c->warpgroups == 2 ? 40 : 32);
}

static void choose_staging(const planner *p, const step *s, hopper_access *access)
{
    const epilogue *e = &s->epilogue;
    const view *output = epilogue_output(e);
    int stores = 0;
    access->output = (int)(output - e->views);
    access->prefetched = -1;
    for (int v = 0; v < e->view_count; v++) {
        stores += ir_has(&e->program, IR_STORE, v);
        if (ir_has(&e->program, IR_LOAD, v) && hopper_can_map(p, s, &e->views[v]) &&
            dtype_size(e->views[v].type) == dtype_size(output->type) && contract_shape(s).m > 1)
            access->prefetched = v;
    }
    access->is_staged = stores == 1 && output->strides[e->rank - 1] == 1;
    access->is_mapped = access->is_staged && hopper_can_map(p, s, output);
    if (!access->is_mapped)
        access->prefetched = -1;
}

static int copied_width(const planner *p, const epilogue *e)
{
    const view *output = epilogue_output(e);
    const int last = e->rank - 1, width = 16 / dtype_size(output->type);
    return e->dims[last] % width == 0 && moves_as_vector(p, output, e->dims, e->rank, last, width)
               ? width
               : 1;
}

static status plan_kernel_of(planner *p, const step *s, const void *chosen)
{
    const hopper_choice *choice = chosen;
    const hopper_config *config = &choice->config;
    const contract_step *c = &s->contract;
    hopper_access access = choice->access;
    choose_staging(p, s, &access);
    const bool prefetches = access.prefetched >= 0;
    const int cluster_size = config->cluster_m * config->cluster_n;
    epilogue_style style = {s->epilogue.rank - 1, 2, sums_integers(s)};

    builder b;
    builder_init(&b, p, s);
    define_config(&b, config);
    define(&b, "LINE_BYTES", access.line_bytes);
    define(&b, "A_IS_TRANSPOSED", access.a_is_transposed);
    define(&b, "B_IS_TRANSPOSED", access.b_is_transposed);
    define(&b, "PROMOTES_EACH_STEP", dtype_size(c->a.type) == 1 && !sums_integers(s));
    define(&b, "STORES_BY_MAP", access.is_mapped);
    define(&b, "COPIED_WIDTH", copied_width(p, &s->epilogue));
    define(&b, "PREFETCHES", prefetches);
    name_view(&b, "output", access.output);
    if (prefetches) {
        name_view(&b, "prefetched_operand", access.prefetched);
        style.is_special[access.prefetched] = true;
    }
    print_epilogue(&b, &s->epilogue, &style);
    const tiling cluster_tile = {config->tile.m * config->cluster_m,
                                 config->tile.n * config->cluster_n, config->tile.k,
                                 config->tile.slices};
    const int64_t tiles = pass_tiles(&b, s, cluster_tile, hopper_count_steps(s, access.line_bytes));
    pass_index(&b, "tiles", tiles);
    pass_divisor(&b, "steps_per_tap", ceil_div(c->k, config->tile.k));
    hopper_pass_maps(&b, s, &access, config);
    include(&b, source_hopper_cu);
    print_wgmma(&b, (wgmma_form){config->tile.n, c->a.type, c->b.type, access.a_is_transposed,
                                 access.b_is_transposed});
    include(&b, source_hopper_contract_tiles_cu);
    include(&b, source_hopper_contract_producer_cu);
    include(&b, source_hopper_contract_epilogue_cu);
    include(&b, source_hopper_contract_cu);

    const int64_t clusters = min64(tiles, p->target.device->compute_units / cluster_size);
    const int producer_size = config->consumer_registers ? 128 : 32;
    return builder_finish(
        &b, "hopper_contract",
        (launch_shape){{clusters * cluster_size},
                       {128 * config->consumers * config->warpgroups + producer_size},
                       config->shared_bytes,
                       cluster_size});
}

/* The longest K-block, in bytes, that wastes little on zero padding. In a grouped convolution it
 * must not reach into the next group, whose NaN would spread. */
static int choose_line_bytes(const step *s)
{
    const contract_step *c = &s->contract;
    const int64_t bytes = c->k * dtype_size(c->a.type);
    const bool has_groups = c->spatial_rank > 0 && c->batch_rank > 0;
    for (int line = 128; line >= 32; line /= 2)
        if (has_groups ? bytes % line == 0
                       : 3 * round_up(bytes, line) <= 4 * round_up(bytes, line / 2))
            return line;
    return has_groups ? 0 : 32;
}

static status arrange_operands(planner *p, step *s, hopper_access *access)
{
    const contract_step *c = &s->contract;

    const bool has_groups = c->spatial_rank > 0 && c->batch_rank > 0;
    const bool can_transpose =
        dtype_size(c->a.type) == 2 && (c->spatial_rank == 0 || c->k % 64 == 0);
    if (!is_k_major(p, s, OPERAND_A)) {
        access->a_is_transposed =
            can_transpose && c->spatial_rank == 0 && is_mn_major(p, s, OPERAND_A);
        if (!access->a_is_transposed)
            TRY(repack(p, s, OPERAND_A));
    }
    if (has_groups && c->a.strides[0] * s->epilogue.dims[0] > INT32_MAX / 2)
        return decline("the groups lie too far apart for im2col copies");
    if (!is_k_major(p, s, OPERAND_B)) {
        access->b_is_transposed = can_transpose && is_mn_major(p, s, OPERAND_B);
        if (!access->b_is_transposed)
            TRY(repack(p, s, OPERAND_B));
    }
    access->line_bytes =
        access->a_is_transposed || access->b_is_transposed ? 128 : choose_line_bytes(s);
    if (access->line_bytes == 0)
        return decline("a group's %" PRId64 " channels do not fill whole lines", c->k);
    return dnnl_success;
}

/* A product whose output is contiguous down its columns is done as its transpose. */
static void make_output_row_major(step *s)
{
    contract_step *c = &s->contract;
    const view *output = epilogue_output(&s->epilogue);
    const int row = c->batch_rank, column = row + 1;
    if (c->spatial_rank > 0 || output->strides[row] != 1 || output->strides[column] == 1)
        return;
    const contract_step before = *c;
    c->a = before.b;
    c->b = before.a;
    int order[MAX_RANK];
    for (int axis = 0; axis <= column; axis++) {
        order[axis] = axis < row ? axis : row + column - axis;
        c->a.strides[axis] = before.b.strides[order[axis]];
        c->b.strides[axis] = before.a.strides[order[axis]];
    }
    epilogue_permute(&s->epilogue, order);
}

/* The output of one row has a row stride of 0, which would be compiled in. Any other is as right,
 * and lets it share the kernels of several rows. */
static void give_single_row_a_stride(step *s)
{
    epilogue *e = &s->epilogue;
    const int row = s->contract.batch_rank;
    if (s->contract.spatial_rank == 0 && e->dims[row] == 1)
        e->views[epilogue_output(e) - e->views].strides[row] = e->dims[row + 1];
}

/* wgmma accumulates f8 products with only 14 bits, and f16 products in full f32. */
static status widen_f8(planner *p, step *s)
{
    enum { THIN = 128 };
    const product_shape shape = contract_shape(s);
    if (!is_f8(s->contract.a.type) || s->contract.allows_short_sums)
        return dnnl_success;
    if (min64(shape.m, shape.n) <= THIN)
        return decline("the product is too thin to pay for f16 copies of its f8 operands");
    TRY(repack_as(p, s, OPERAND_A, dnnl_f16));
    return repack_as(p, s, OPERAND_B, dnnl_f16);
}

static status plan_hopper(planner *p, const step *original)
{
    if (!p->target.device->has_tensor_maps)
        return decline("the device is not a Hopper under CUDA");
    TRY(check_tensor_core_work(original));
    NEW(step, s);
    NEW(step, windows);
    hopper_choice choice = {0};
    if (hopper_sums_over_pixels(p, original, s, windows)) {
        choice.access = (hopper_access){128, true, true, windows};
        TRY(hopper_check_geometry(s));
    } else {
        step_copy(s, original);
        TRY(widen_f8(p, s));
        make_output_row_major(s);
        give_single_row_a_stride(s);
        TRY(merge_taps_into_k(p, s));
        TRY(hopper_check_geometry(s));
        TRY(arrange_operands(p, s, &choice.access));
    }
    choose_staging(p, s, &choice.access);

    hopper_config ranking[HOPPER_CHOICES];
    const int wanted = (int)min64(p->target.choice + INT64_C(1), HOPPER_CHOICES);
    const int count = hopper_rank(s, &choice.access, p->target.device, wanted, ranking);
    for (const hopper_config *c = ranking; c < ranking + count; c++)
        if (plan_offer(p, "%dx%d_g%dx%d_c%dx%d_s%d_p%d", c->tile.m, c->tile.n, c->consumers,
                       c->warpgroups, c->cluster_m, c->cluster_n, c->stages, c->tile.slices)) {
            choice.config = *c;
            return plan_split_k(p, s, c->tile.slices, plan_kernel_of, &choice);
        }
    return passed_over();
}

const implementation gpu_hopper_contract = {STEP_CONTRACT, "hopper", plan_hopper};
