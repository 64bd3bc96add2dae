/* The source and the arguments of Hopper's contract kernel, for one configuration. */
#include "gpu/contract/hopper/cost.h"

#include "core/integers.h"
#include "gpu/contract/mma.h"
#include "kernel_sources.h"

enum { LATENCY_BOUND_CYCLES = 7000 };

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
    define(b, "KEPT_STEPS", c->kept_steps);
    define(b, "STAGES", c->stages / c->depth);
    define(b, "DEPTH", c->depth);
    define(b, "PIECE_N", c->piece_n);
    define(b, "STAGED_PIECES", c->staged_pieces);
    define(b, "SHARED_BYTES", c->shared_bytes);
    define(b, "CONSUMER_REGISTERS", c->consumer_registers);
    define(b, "PRODUCER_REGISTERS", c->consumers * c->warpgroups == 2 ? 40 : 32);
}

static int copied_width(const planner *p, const epilogue *e)
{
    const view *output = epilogue_output(e);
    const int last = e->rank - 1;
    int width = 16 / dtype_size(output->type);
    while (width > 1 && (e->dims[last] % width != 0 ||
                         !moves_as_vector(p, output, e->dims, e->rank, last, width)))
        width /= 2;
    return width;
}

/* A product that is bound by latency leaves the memory idle, so the thread that loads its own
 * constant weights early also fetches the next ones. */
static void pass_next_weights(builder *b, const hopper_config *config, bool b_is_constant)
{
    enum { MOST_BYTES = 6 << 20, STAGES_AHEAD = 4 };
    const planner *p = b->planner;
    const stage *next = &p->stages->stages[p->stage + 1];
    const stage *end = next + min64(STAGES_AHEAD, p->stages->stage_count - p->stage - 1);
    while (next < end && next->step->kind != STEP_CONTRACT)
        next++;
    const int slot = next < end ? next->step->contract.b.slot : NO_SLOT;
    const int64_t size = constant_size(p, slot);
    const bool prefetches =
        b_is_constant && config->cycles <= LATENCY_BOUND_CYCLES && size > 0 && size <= MOST_BYTES;
    define(b, "PREFETCHES_NEXT", prefetches);
    if (prefetches) {
        pass_pointer(b, "next_weights", &(view){slot, dnnl_u8}, 1);
        pass_index(b, "next_size", size / 16 * 16);
    }
}

/* What is read for the last time, and about once, leaves the L2 cache first. */
static void define_streams(builder *b, const step *s, const hopper_access *access,
                           const hopper_config *config)
{
    const planner *p = b->planner;
    const bool has_one_column = contract_shape(s).n <= (int64_t)config->tile.n * config->cluster_n;
    define(b, "A_STREAMS", has_one_column && is_last_use(p, s->contract.a.slot));
    define(b, "B_STREAMS",
           access->streams_constants ||
               (config->cycles <= LATENCY_BOUND_CYCLES && is_slot_constant(p, s->contract.b.slot)));
    define(b, "OPERAND_STREAMS",
           access->prefetched >= 0 && is_last_use(p, s->epilogue.views[access->prefetched].slot));
}

static void pass_heads(builder *b, const head_columns *heads)
{
    define(b, "HOLDS_HEADS", heads != NULL);
    if (!heads)
        return;
    pass_index(b, "sequence_length", heads->length);
    pass_indices(b, "head_starts", heads->starts, COUNT(heads->starts));
    pass_index(b, "head_stride", heads->stride);
}

launch_shape hopper_add_kernel(builder *b, const step *s, const hopper_access *access,
                               const hopper_config *config)
{
    const planner *p = b->planner;
    const contract_step *c = &s->contract;
    const bool prefetches = access->prefetched >= 0;
    const bool b_is_constant = is_slot_constant(p, c->b.slot) &&
                               (!access->second_b || is_slot_constant(p, access->second_b->slot));
    const int cluster_size = config->cluster_m * config->cluster_n;
    epilogue_style style = {s->epilogue.rank - 1, 2, sums_integers(s)};

    ask_to_overlap(b);
    hopper_pass_moments(b, s, access->moments, config->tile.n);
    define(b, "STREAMS_CONSTANTS", access->streams_constants);
    define_streams(b, s, access, config);
    b->leaves_room = config->rounds == 1;
    define_config(b, config);
    pass_next_weights(b, config, b_is_constant);
    define(b, "LINE_BYTES", access->line_bytes);
    define(b, "A_IS_TRANSPOSED", access->a_is_transposed);
    define(b, "B_IS_TRANSPOSED", access->b_is_transposed);
    define(b, "PROMOTES_EACH_STEP", hopper_promotes(s, access));
    define(b, "PARTS", hopper_count_parts(access));
    define(b, "HOLDS_TILES", access->holds_tiles);
    define(b, "STORES_TILES", !access->skips_stores);
    define(b, "STORES_BY_MAP", access->is_mapped);
    define(b, "COPIED_WIDTH", copied_width(p, &s->epilogue));
    define(b, "PREFETCHES", prefetches);
    define(b, "IS_GATED", access->second_b != NULL);
    define(b, "B_IS_CONSTANT", b_is_constant);
    name_view(b, "output", access->output);
    if (prefetches) {
        name_view(b, "prefetched_operand", access->prefetched);
        style.is_special[access->prefetched] = true;
    }
    print_epilogue(b, &s->epilogue, &style);
    pass_heads(b, access->heads);
    const int rows = access->heads ? (int)access->heads->length : config->tile.m;
    const tiling cluster_tile = {rows * config->cluster_m,
                                 hopper_stored_columns(access, config) * config->cluster_n,
                                 config->tile.k, config->tile.slices};
    const int64_t tiles = pass_tiles(b, s, cluster_tile, hopper_count_steps(s, access));
    pass_index(b, "tiles", tiles);
    pass_order(b);
    pass_divisor(b, "steps_per_tap", ceil_div(c->k, config->tile.k));
    hopper_pass_maps(b, s, access, config);
    if (access->unsplit)
        pass_gathered_operands(b, access->unsplit, &access->unsplit->contract.b, 1, 1,
                               config->tile.k);
    else
        pass_window(b, &(access->windows ? access->windows : s)->contract);
    include(b, source_hopper_cu);
    include(b, source_split_f32_cu);
    print_wgmma(b, (wgmma_form){config->tile.n, c->a.type, c->b.type, access->a_is_transposed,
                                access->b_is_transposed});
    include(b, source_hopper_contract_tiles_cu);
    include(b, source_hopper_windows_cu);
    include(b, source_hopper_contract_producer_cu);
    if (access->moments)
        include(b, source_hopper_contract_moments_cu);
    include(b, source_hopper_contract_epilogue_cu);
    if (access->unsplit)
        include(b, source_hopper_contract_fallback_cu);
    include(b, source_hopper_contract_cu);

    const int64_t clusters = min64(tiles, p->target.device->compute_units / cluster_size);
    const int producer_size = config->consumer_registers ? 128 : 32 * (1 + b_is_constant);
    return (launch_shape){{clusters * cluster_size},
                          {128 * config->consumers * config->warpgroups + producer_size},
                          config->shared_bytes,
                          cluster_size};
}
