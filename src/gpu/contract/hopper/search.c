/* The configurations of Hopper's contract kernel that fit a step, ranked by the cost model. */
#include "gpu/contract/hopper/cost.h"

#include "core/integers.h"
#include "gpu/contract/split_f32.h"

#include <math.h>
#include <string.h>

enum { MOST_STAGES = 12, AMPLE_STAGES = 6, BARRIER_BYTES = 1024 };

static const struct {
    int tile_m, warpgroups, consumers;
} schedules[] = {{64, 1, 1},  {64, 1, 2},  {128, 2, 1}, {128, 1, 2},
                 {192, 3, 1}, {192, 1, 2}, {256, 2, 1}, {256, 1, 2}};
static const int widths[] = {16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 192, 208, 224, 256};

/* Each configuration is a kernel to compile. Where sizes vary, a short product therefore takes one
 * of these common ones, unless that is much slower than the best. They were chosen for the least
 * predicted loss on transformers of widths 512 to 2048 and on the benchmark suites. Only one number
 * of slices is among them, because each needs another kernel to add the slices. */
#define SHORT_PRODUCT_CYCLES 50000
#define COMMON_CONFIG_SLOWDOWN 1.35

static const hopper_config common_configs[] = {
    {{64, 16, 0, 1}, 1, 1, 1, 1, 16},    {{64, 16, 0, 1}, 1, 1, 1, 1, 64},
    {{64, 32, 0, 1}, 1, 1, 1, 1, 64},    {{64, 64, 0, 1}, 1, 1, 1, 1, 64},
    {{64, 64, 0, 4}, 1, 1, 1, 1, 64},    {{64, 128, 0, 1}, 1, 1, 1, 1, 64},
    {{64, 128, 0, 1}, 1, 1, 2, 1, 64},   {{128, 80, 0, 1}, 2, 1, 1, 2, 128},
    {{128, 96, 0, 1}, 2, 1, 2, 1, 128},  {{128, 128, 0, 1}, 2, 1, 1, 1, 128},
    {{128, 128, 0, 1}, 1, 2, 2, 1, 128}, {{192, 96, 0, 1}, 1, 2, 1, 1, 192},
    {{128, 160, 0, 1}, 2, 1, 2, 1, 128}, {{128, 192, 0, 1}, 2, 1, 1, 2, 128},
    {{128, 192, 0, 1}, 2, 1, 2, 1, 128},
};

int hopper_count_parts(const hopper_access *access)
{
    return access->unsplit ? F32_PARTS : 1;
}

int64_t hopper_count_steps(const step *s, const hopper_access *access)
{
    const contract_step *c = &s->contract;
    return ceil_div(c->k / hopper_count_parts(access) * dtype_size(c->a.type), access->line_bytes) *
           count_taps(c->spatial, c->spatial_rank);
}

bool hopper_promotes(const step *s, const hopper_access *access)
{
    return access->unsplit || (dtype_size(s->contract.a.type) == 1 && !sums_integers(s));
}

static void set_slices(const hopper_problem *p, hopper_config *c, int slices)
{
    c->tile.slices = slices;
    c->cluster_tiles = p->shape.batches * slices *
                       ceil_div(p->shape.m, (int64_t)c->tile.m * c->cluster_m) *
                       ceil_div(p->shape.n, (int64_t)c->tile.n * c->cluster_n);
    c->rounds =
        ceil_div(c->cluster_tiles, p->device->compute_units / (c->cluster_m * c->cluster_n));
}

static bool fit_registers(const hopper_problem *p, hopper_config *c)
{
    /* Registers per thread, by the number of consumer warpgroups: at launch, and after setmaxnreg
     * has taken them from a producer warpgroup. */
    static const int own[] = {0, 255, 168, 128}, with_setmaxnreg[] = {0, 255, 232, 160};
    const int groups = c->consumers * c->warpgroups, blocks = c->tile.m / 64 / c->warpgroups;
    const int sums = (blocks + hopper_promotes(p->s, p->access)) * c->tile.n / 2;
    const int operands =
        c->tile.slices > 1 || p->access->heads ? 0 : (int)min64(p->operand_count, 2);
    const int needed = sums + 32 + operands * c->piece_n / 2;
    c->consumer_registers = groups > 1 && (needed + 24 > own[groups] || p->access->holds_tiles)
                                ? with_setmaxnreg[groups]
                                : 0;
    /* One instruction must fit in the registers that the kernel starts with. */
    return needed <= with_setmaxnreg[groups] && c->tile.n / 2 + 32 <= own[groups];
}

/* Whether each group has many tiles, all in one column. */
static bool stays_in_column(const hopper_problem *p, const hopper_config *c)
{
    const int64_t tile_n = (int64_t)c->tile.n * c->cluster_n,
                  columns = ceil_div(p->shape.n, tile_n);
    const int clusters = p->device->compute_units / (c->cluster_m * c->cluster_n);
    return p->shape.batches == 1 && c->tile.slices == 1 && c->rounds > 1 &&
           columns * tile_n <= RASTER_GROUP_COLUMNS && clusters % columns == 0;
}

/* A group that starts early must fit beside the kernels before it. */
static int allowed_bytes(const hopper_problem *p, const hopper_config *c, int64_t steps,
                         int stage_bytes)
{
    enum { FOR_SMALL_KERNELS = 19 << 10, ENOUGH_STAGES = 8 };
    const int all = p->device->dynamic_local_memory, half = all / 2 - RESERVED_LOCAL_BYTES;
    if (p->access->streams_constants)
        return all - FOR_SMALL_KERNELS;
    const bool is_short = c->rounds == 1 && c->tile.m == 64 && p->memory_cycles < LAUNCH_CYCLES;
    return is_short && steps > MOST_STAGES && ENOUGH_STAGES * stage_bytes <= half ? half : all;
}

/* Divides shared memory between the pipeline's stages and the output's staging buffer. */
static bool divide_shared_memory(const hopper_problem *p, hopper_config *c)
{
    const bool is_split = c->tile.slices > 1;
    const int size = hopper_output_size(p, c);
    const bool is_staged = is_split || p->access->is_staged;
    const bool stages_all = !is_split && (p->access->prefetched >= 0 || p->access->holds_tiles);
    c->piece_n = (int)gcd64(hopper_stored_columns(p->access, c), is_staged && size < 4 ? 64 : 32);
    if (is_staged && c->piece_n * size < 32)
        return false;

    const int pieces = hopper_count_pieces(p, c);
    const int piece_bytes =
        (p->access->heads ? 1 : c->consumers) * c->warpgroups * 64 * c->piece_n * size;
    const int kept_bytes = c->kept_steps * c->tile.n * p->access->line_bytes;
    const int stage_bytes = (c->a_lines + (c->kept_steps ? 0 : c->tile.n)) * p->access->line_bytes;
    const int parts = hopper_count_parts(p->access);
    const int64_t all_steps = c->rounds * ceil_div(p->steps, c->tile.slices);
    const int64_t useful_stages =
        min64(p->access->streams_constants ? 2 * MOST_STAGES : MOST_STAGES,
              parts * max64(2, power_of_two_at_least(all_steps)));
    const int allowed = allowed_bytes(p, c, all_steps, stage_bytes);
    c->stages = 0;
    for (int staged = is_staged ? pieces : 0; staged >= (stages_all ? pieces : is_staged);
         staged--) {
        const int room = allowed - BARRIER_BYTES - kept_bytes - staged * piece_bytes;
        const int stages = (int)min64(useful_stages, room / stage_bytes);
        if ((staged == 0 || pieces % staged == 0) && min64(stages, AMPLE_STAGES) > c->stages) {
            c->stages = stages;
            c->staged_pieces = staged;
        }
    }
    c->shared_bytes = (int)round_up((int64_t)c->stages * stage_bytes + kept_bytes +
                                        (int64_t)c->staged_pieces * piece_bytes,
                                    1024) +
                      BARRIER_BYTES;
    /* The last stage of a is read as 64 rows. */
    c->shared_bytes =
        (int)max64(c->shared_bytes, (int64_t)(c->stages * c->a_lines + 64) * p->access->line_bytes);
    return c->stages >= (parts > 1 ? 2 * parts : min64(3, useful_stages));
}

static bool fit_shared_memory(const hopper_problem *p, hopper_config *c)
{
    enum { MOST_KEPT_STEPS = 18, ENOUGH_STAGES = 5 };
    c->kept_steps = !p->access->unsplit && p->steps <= MOST_KEPT_STEPS && stays_in_column(p, c)
                        ? (int)p->steps
                        : 0;
    if (c->kept_steps && divide_shared_memory(p, c) &&
        c->stages >= min64(ENOUGH_STAGES, c->rounds * p->steps))
        return true;
    c->kept_steps = 0;
    return divide_shared_memory(p, c);
}

/* Short wgmmas cannot hide the time of their barriers, so two K-blocks share those. */
static int choose_depth(const hopper_problem *p, const hopper_config *c)
{
    enum { MOST_SUMS = 64 * 64, FEWEST_STAGES = 3 };
    const int64_t steps = ceil_div(p->steps, c->tile.slices);
    return 1 + (c->tile.m * c->tile.n <= MOST_SUMS && !hopper_promotes(p->s, p->access) &&
                p->steps % 2 == 0 && steps % 2 == 0 &&
                c->stages >= min64(2 * FEWEST_STAGES, steps * c->rounds));
}

static bool is_sensible(const hopper_problem *p, const hopper_config *c)
{
    const int64_t rounds = c->rounds;
    const int batch_axes = p->s->contract.batch_rank + (c->tile.slices > 1);
    const bool is_forced = c->tile.slices == p->min_slices;
    if (c->tile.slices > 1 && (c->consumers > 1 || (rounds > 1 && !is_forced) || batch_axes > 2))
        return false;
    if (p->access->second_b &&
        (c->tile.slices > 1 || c->tile.n % 32 || p->shape.n % ((int64_t)c->tile.n * c->cluster_n)))
        return false;
    if (p->access->holds_tiles &&
        (c->tile.slices > 1 || c->tile.n % max64(p->access->block_width, 1)))
        return false;
    const head_columns *heads = p->access->heads;
    if (heads && (c->tile.m != round_up(heads->length, 64) || c->tile.n != 3 * heads->size ||
                  p->shape.n / c->tile.n % c->cluster_n))
        return false;
    return (c->consumers == 1 || rounds > 1) &&
           p->shape.m > (int64_t)c->tile.m * (c->cluster_m - 1) &&
           p->shape.n > (int64_t)c->tile.n * (c->cluster_n - 1) &&
           (c->tile.m == 64 || p->shape.m > c->tile.m / 2) &&
           can_split(p->s, p->steps, c->tile.slices);
}

/* The fastest configurations so far, in order. */
typedef struct {
    hopper_config *configs;
    int count, room;
    double limit; /* no slower configuration can be among the fastest */
} ranking;

static void consider(const hopper_problem *p, hopper_config c, ranking *best)
{
    if (!is_sensible(p, &c) || !fit_shared_memory(p, &c) || !fit_registers(p, &c))
        return;
    c.depth = choose_depth(p, &c);
    c.cycles = hopper_cycles(p, &c);
    int at = best->count;
    for (; at > 0 && best->configs[at - 1].cycles > c.cycles; at--)
        if (at < best->room)
            best->configs[at] = best->configs[at - 1];
    if (at < best->room)
        best->configs[at] = c;
    best->count += best->count < best->room;
    if (best->count == best->room)
        best->limit = fmin(best->limit, best->configs[best->count - 1].cycles);
}

/* Tries split-K from the number of slices that just fills the device down to the minimum. */
static void consider_splits(const hopper_problem *p, hopper_config *c, double per_step,
                            ranking *best)
{
    set_slices(p, c, 1);
    int64_t slices = p->device->compute_units / (c->cluster_tiles * c->cluster_m * c->cluster_n);
    do {
        slices = max64(slices, p->min_slices);
        if (slices != c->tile.slices)
            set_slices(p, c, (int)ceil_div(p->steps, ceil_div(p->steps, slices)));
        /* hopper_cycles() is never below these bounds, and fewer slices only multiply for longer.
         */
        const double multiplying =
            (double)(c->rounds * ceil_div(p->steps, c->tile.slices)) * per_step;
        if (multiplying / (1 + hopper_costs.busy_slowdown) > best->limit)
            return;
        const double room = best->limit - split_k_cycles(p->shape, p->device, c->tile.slices);
        if (p->memory_cycles <= room && multiplying * hopper_clock_factor(p, c) <= room)
            consider(p, *c, best);
        slices = c->tile.slices * 3 / 4;
    } while (c->tile.slices > p->min_slices);
}

static int tile_k(const hopper_problem *p)
{
    return p->access->line_bytes / dtype_size(p->s->contract.a.type);
}

/* A transposed operand is loaded in panels of 64 lines. */
static bool can_load_b(const hopper_problem *p, int tile_n)
{
    return !p->access->b_is_transposed || tile_n % 64 == 0;
}

static int count_a_lines(const hopper_problem *p, int tile_m)
{
    return p->shape.m < 64 && !p->access->a_is_transposed ? (int)round_up(p->shape.m, 16) : tile_m;
}

/* A coarse search takes no clusters, and only widths that are powers of two. */
static void search(const hopper_problem *p, bool is_coarse, ranking *best)
{
    hopper_config c = {.tile.k = tile_k(p)};
    for (const int *width = widths; width < widths + COUNT(widths); width++) {
        if (!can_load_b(p, *width))
            continue;
        for (int i = 0; i < COUNT(schedules) && !(is_coarse && *width & (*width - 1)); i++) {
            c.tile.m = schedules[i].tile_m;
            c.tile.n = *width;
            c.a_lines = count_a_lines(p, c.tile.m);
            c.warpgroups = schedules[i].warpgroups;
            c.consumers = schedules[i].consumers;
            const double per_step = hopper_wgmma_cycles(p, &c);
            for (int cluster = 0; cluster < (is_coarse ? 1 : 3); cluster++) {
                c.cluster_m = 1 + (cluster == 1);
                c.cluster_n = 1 + (cluster == 2);
                consider_splits(p, &c, per_step, best);
            }
        }
        if (*width >= p->shape.n && *width % 32 == 0)
            break;
    }
}

/* Its cycles are infinite if none fits. */
static hopper_config best_common_config(const hopper_problem *p)
{
    hopper_config found = {.cycles = INFINITY};
    ranking best = {&found, 0, 1, INFINITY};
    for (int i = 0; i < COUNT(common_configs); i++) {
        hopper_config c = common_configs[i];
        c.tile.k = tile_k(p);
        set_slices(p, &c, c.tile.slices);
        if (c.a_lines >= count_a_lines(p, c.tile.m) && can_load_b(p, c.tile.n))
            consider(p, c, &best);
    }
    return found;
}

static bool is_same_tiling(const hopper_config *x, const hopper_config *y)
{
    return x->tile.m == y->tile.m && x->tile.n == y->tile.n && x->tile.slices == y->tile.slices &&
           x->consumers == y->consumers && x->cluster_m == y->cluster_m &&
           x->cluster_n == y->cluster_n;
}

static void prefer_common_config(const hopper_problem *p, ranking *best)
{
    const double fastest = best->configs[0].cycles;
    if (fastest > SHORT_PRODUCT_CYCLES)
        return;
    const hopper_config common = best_common_config(p);
    if (common.cycles > COMMON_CONFIG_SLOWDOWN * fastest)
        return;
    int at = 0;
    while (at < best->count && !is_same_tiling(&best->configs[at], &common))
        at++;
    if (at == best->room)
        at--;
    best->count += at == best->count;
    memmove(best->configs + 1, best->configs, at * sizeof common);
    best->configs[0] = common;
}

int hopper_rank(const step *s, const hopper_access *access, const device_info *device, int wanted,
                hopper_config *best)
{
    hopper_problem p = {s,
                        access,
                        device,
                        contract_shape(s),
                        hopper_count_steps(s, access),
                        hopper_memory_cycles(s, access->windows, device)};
    if (access->second_b) {
        p.memory_cycles += (double)p.shape.n * (double)p.shape.k * dtype_size(s->contract.b.type) /
                           (device->memory_bytes_per_cycle * hopper_costs.memory_share);
        p.shape.n *= 2;
    }
    if (access->heads)
        p.shape.m = p.shape.m / access->heads->length * round_up(access->heads->length, 64);
    p.min_slices = min_slices(s, p.steps);
    for (int i = 0; i < s->epilogue.program.node_count; i++) {
        const ir_node *node = &s->epilogue.program.nodes[i];
        p.operand_count += node->op == IR_LOAD && node->index != access->prefetched &&
                           s->epilogue.views[node->index].strides[s->epilogue.rank - 1] != 0;
        p.formula_count += ir_cost(node->op);
    }

    /* The coarse search only sets the limit, with which the full one skips most predictions. */
    ranking fastest = {best, 0, wanted, INFINITY};
    search(&p, true, &fastest);
    fastest.count = 0;
    search(&p, false, &fastest);
    if (s->contract.sizes_vary && !access->unsplit && !access->streams_constants &&
        !access->heads && fastest.count > 0)
        prefer_common_config(&p, &fastest);
    return fastest.count;
}
