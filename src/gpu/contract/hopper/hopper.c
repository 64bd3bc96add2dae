/* Contract steps on Hopper, by TMA and wgmma. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/contract/hopper/cost.h"
#include "gpu/contract/mma.h"
#include "gpu/contract/split_f32.h"
#include "plan/gating.h"

#include <math.h>

enum { FEW_ROWS = 16 };

typedef struct {
    hopper_access access;
    hopper_config config;
} hopper_choice;

static void choose_staging(const planner *p, const step *s, hopper_access *access)
{
    const epilogue *e = &s->epilogue;
    const view *output = epilogue_output(e);
    int stores = 0;
    access->output = (int)(output - e->views);
    access->prefetched = -1;
    access->streams_constants = contract_shape(s).m <= FEW_ROWS && !access->b_is_transposed &&
                                is_slot_constant(p, s->contract.b.slot);
    for (int v = 0; v < e->view_count; v++) {
        stores += ir_has(&e->program, IR_STORE, v);
        if (ir_has(&e->program, IR_LOAD, v) && hopper_can_map(p, s, &e->views[v]) &&
            dtype_size(e->views[v].type) == dtype_size(output->type) && contract_shape(s).m > 1)
            access->prefetched = v;
    }
    access->is_staged = stores == 1 && output->strides[e->rank - 1] == 1;
    access->is_mapped = access->is_staged && hopper_can_map(p, s, output);
    if (!access->is_mapped || access->unsplit)
        access->prefetched = -1;
}

/* `s` with the operands that were split. */
static void restore_floats(step *floats, const step *s, const step *unsplit)
{
    step_copy(floats, unsplit);
    if (s->contract.batch_rank > unsplit->contract.batch_rank)
        insert_batch_axis(floats, 1);
    epilogue_copy(&floats->epilogue, &s->epilogue);
}

static status plan_kernel_of(planner *p, const step *s, const void *chosen)
{
    const hopper_choice *choice = chosen;
    hopper_access access = choice->access;
    choose_staging(p, s, &access);
    COPY_STEP(indexed, s); /* has the operands that threads read themselves, if any do */
    if (access.unsplit) {
        restore_floats(indexed, s, access.unsplit);
        access.unsplit = indexed;
    }
    builder b;
    builder_init(&b, p, indexed);
    const launch_shape shape = hopper_add_kernel(&b, s, &access, &choice->config);
    return builder_finish(&b, "hopper_contract", shape);
}

/* The longest K-block, in bytes, that wastes little on zero padding, or none if it must be whole.
 */
static int choose_line_bytes(int64_t bytes, bool must_be_whole)
{
    for (int line = 128; line >= 32; line /= 2)
        if (must_be_whole ? bytes % line == 0
                          : 3 * round_up(bytes, line) <= 4 * round_up(bytes, line / 2))
            return line;
    return must_be_whole ? 0 : 32;
}

static status arrange_operands(planner *p, step *s, hopper_access *access)
{
    const contract_step *c = &s->contract;

    const bool has_groups = c->spatial_rank > 0 && c->batch_rank > 0;
    const bool can_transpose =
        dtype_size(c->a.type) == 2 && (c->spatial_rank == 0 || c->k % 64 == 0);
    if (!is_k_major(p, s, OPERAND_A)) {
        if (is_read_in_words(p, s, OPERAND_A))
            return decline("a copy of its unaligned source would take as long as the product");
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
    /* In 3D, a tensor map has no axis left to keep a K-block from the next group. */
    access->line_bytes = access->a_is_transposed || access->b_is_transposed
                             ? 128
                             : choose_line_bytes(c->k * dtype_size(c->a.type),
                                                 has_groups && c->spatial_rank == MAX_SPATIAL_RANK);
    if (access->line_bytes == 0)
        return decline("a group's %" PRId64 " channels do not fill whole lines", c->k);
    return dnnl_success;
}

status hopper_check_plain(const planner *p, const step *s)
{
    TRY(check_16_bit_product(p->target.device, s));
    TRY(hopper_check_geometry(s));
    if (!is_k_major(p, s, OPERAND_A) || !is_k_major(p, s, OPERAND_B))
        return decline("an operand is not contiguous and aligned along K");
    return dnnl_success;
}

hopper_access hopper_plain_access(const planner *p, const step *s)
{
    hopper_access access = {
        choose_line_bytes(s->contract.k * dtype_size(s->contract.a.type), false)};
    choose_staging(p, s, &access);
    return access;
}

void hopper_hold_tiles(hopper_access *access, bool skips_stores)
{
    access->holds_tiles = true;
    access->skips_stores = skips_stores;
    access->is_mapped &= !skips_stores;
    access->prefetched = -1;
}

double hopper_predict(const planner *p, const step *s)
{
    const hopper_access access = hopper_plain_access(p, s);
    hopper_config best;
    return hopper_rank(s, &access, p->target.device, 1, &best) ? best.cycles : INFINITY;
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

/* For the passes that split the operands. */
static double splitting_cycles(const step *s, const device_info *device)
{
    enum { BYTES_MOVED = 4 + 2 * F32_PARTS };
    double cycles = 0;
    for (contract_operand which = OPERAND_A; which <= OPERAND_B; which++) {
        const operand_lines o = lines_of(s, which);
        cycles += LAUNCH_CYCLES +
                  BYTES_MOVED * (double)product(o.dims, o.rank) / device->memory_bytes_per_cycle;
    }
    return cycles;
}

/* Makes `s` the product of the parts of access->unsplit, if that beats multiply-adds. In a shorter
 * sum, those are also more accurate. */
static status split_operands(planner *p, step *s, hopper_access *access)
{
    enum { SHORTEST_SUM = 128, FEWEST_CHANNELS = 12 };
    const step *floats = access->unsplit;
    contract_step *c = &s->contract;
    if (contract_shape(s).k < SHORTEST_SUM || c->k < FEWEST_CHANNELS)
        return decline("the sum is too short to split its f32 terms");
    access->line_bytes = choose_line_bytes(2 * c->k, false);
    const int block = access->line_bytes / 2;
    c->k = F32_PARTS * round_up(c->k, block);
    for (contract_operand which = OPERAND_A; which <= OPERAND_B; which++) {
        const operand_lines o = lines_of(floats, which);
        TRY(plan_split_f32(p, &o, block, which == OPERAND_A ? &c->a : &c->b));
    }
    TRY(hopper_check_geometry(s));
    if (c->spatial_rank > 0 && c->batch_rank > 0 &&
        c->a.strides[0] * s->epilogue.dims[0] > INT32_MAX / 2)
        return decline("the groups lie too far apart for im2col copies");
    choose_staging(p, s, access);
    hopper_config best;
    if (!hopper_rank(s, access, p->target.device, 1, &best) ||
        best.cycles + splitting_cycles(floats, p->target.device) >
            fma_cycles(floats, p->target.device))
        return decline(
            "the product is too small or too thin to pay for splitting its f32 operands");
    return dnnl_success;
}

status hopper_plan(planner *p, const step *original, tile_moments *moments)
{
    if (!p->target.device->has_tensor_maps)
        return decline("the device is not a Hopper under CUDA");
    const contract_step *given = &original->contract;
    const bool splits = given->a.type == dnnl_f32 && given->b.type == dnnl_f32 &&
                        !given->allows_tf32 && !step_has_f64(original);
    if (!splits)
        TRY(check_tensor_core_work(original));
    NEW(step, s);
    NEW(step, other);
    hopper_choice choice = {0};
    if (splits) {
        step_copy(other, original);
        make_output_row_major(other);
        step_copy(s, other);
        choice.access.unsplit = other;
        TRY(split_operands(p, s, &choice.access));
    } else if (hopper_sums_over_pixels(p, original, s, other)) {
        choice.access = (hopper_access){128, true, true, other};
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
    choice.access.moments = moments;
    choice.access.has_group_axis = hopper_has_group_axis(&s->contract);
    choose_staging(p, s, &choice.access);

    hopper_config ranking[HOPPER_CHOICES];
    const int wanted = (int)min64(p->target.choice + INT64_C(1), HOPPER_CHOICES);
    const int count = hopper_rank(s, &choice.access, p->target.device, wanted, ranking);
    if (moments && count > 0 && ranking->tile.slices > 1)
        return decline("the product is split along K");
    for (const hopper_config *c = ranking; c < ranking + count; c++)
        if (plan_offer(p, "%dx%d_g%dx%d_c%dx%d_s%d_p%d", c->tile.m, c->tile.n, c->consumers,
                       c->warpgroups, c->cluster_m, c->cluster_n, c->stages, c->tile.slices)) {
            choice.config = *c;
            return plan_split_k(p, s, c->tile.slices, plan_kernel_of, &choice);
        }
    return passed_over();
}

static status plan_hopper(planner *p, const step *s)
{
    return hopper_plan(p, s, NULL);
}

static status plan_gated(planner *p, const step *const *steps, int count, int *taken)
{
    (void)count;
    if (!p->target.device->has_tensor_maps)
        return decline("the device is not a Hopper under CUDA");
    NEW(gated_product, both);
    TRY(join_gated(p, steps, 0, both));
    step *s = &both->step;
    TRY(hopper_check_plain(p, s));
    if (!is_k_major(p, steps[0], OPERAND_B))
        return decline("the first weights are not contiguous and aligned along K");
    give_single_row_a_stride(s);
    hopper_access access = hopper_plain_access(p, s);
    access.second_b = &both->second.b;
    hopper_config config;
    const double map_bytes = 3 * 2 * (double)contract_shape(s).m * (double)contract_shape(s).n;
    const double apart =
        hopper_predict(p, steps[0]) + LAUNCH_CYCLES +
        (steps[1]->kind == STEP_MAP ? map_bytes / p->target.device->memory_bytes_per_cycle
                                    : hopper_predict(p, steps[1]));
    if (!hopper_rank(s, &access, p->target.device, 1, &config) || config.cycles > apart)
        return decline("the two steps are faster apart");
    TRY(plan_kernel_of(p, s, &(hopper_choice){access, config}));
    plan_spare_buffer(p, both->spared_slot);
    *taken = 2;
    return dnnl_success;
}

const fuser gpu_hopper_gated = {
    {1 << STEP_CONTRACT, 1 << STEP_CONTRACT | 1 << STEP_MAP}, "hopper_gated", plan_gated};
const implementation gpu_hopper_contract = {STEP_CONTRACT, "hopper", plan_hopper};
