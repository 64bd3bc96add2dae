/* The cost model of Hopper's contract kernel. It predicts the time of each configuration that fits,
 * in cycles of one multiprocessor. Nothing is measured at run time. The constants are fitted to the
 * times that `bench/compare.py --impls=all` gave on an H100. */
#include "gpu/contract/hopper.h"

#include "core/integers.h"

#include <math.h>
#include <string.h>

enum { MOST_STAGES = 12, AMPLE_STAGES = 6, BARRIER_BYTES = 1024 };

enum { MEMORY_BYTES_PER_CYCLE = 1790, L2_BYTES_PER_CYCLE = 4450, STORED_BYTES_PER_CYCLE = 22 };

#define IDLE_CLOCK_FACTOR 0.83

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
    {{64, 192, 0, 1}, 1, 1, 1, 1, 64},   {{128, 128, 0, 1}, 2, 1, 1, 1, 128},
    {{128, 128, 0, 1}, 1, 2, 2, 1, 128}, {{192, 96, 0, 1}, 1, 2, 1, 1, 192},
    {{128, 160, 0, 1}, 2, 1, 2, 1, 128}, {{128, 192, 0, 1}, 2, 1, 1, 2, 128},
    {{128, 192, 0, 1}, 2, 1, 2, 1, 128},
};

typedef struct {
    const step *s;
    const hopper_access *access;
    const device_info *device;
    product_shape shape;
    int64_t steps;
    double memory_cycles;
    int min_slices;
    int operand_count, formula_count; /* of the epilogue, without a prefetched operand */
} problem;

int64_t hopper_count_steps(const step *s, int line_bytes)
{
    const contract_step *c = &s->contract;
    return ceil_div(c->k * dtype_size(c->a.type), line_bytes) *
           count_taps(c->spatial, c->spatial_rank);
}

static void set_slices(const problem *p, hopper_config *c, int slices)
{
    c->tile.slices = slices;
    c->cluster_tiles = p->shape.batches * slices *
                       ceil_div(p->shape.m, (int64_t)c->tile.m * c->cluster_m) *
                       ceil_div(p->shape.n, (int64_t)c->tile.n * c->cluster_n);
    c->rounds =
        ceil_div(c->cluster_tiles, p->device->compute_units / (c->cluster_m * c->cluster_n));
}

static bool promotes_each_step(const problem *p)
{
    return dtype_size(p->s->contract.a.type) == 1 && !sums_integers(p->s);
}

static int output_size(const problem *p, const hopper_config *c)
{
    return c->tile.slices > 1 ? 4 : dtype_size(p->s->epilogue.views[p->access->output].type);
}

/* The pieces of a tile for which one warp runs the epilogue. */
static int count_pieces(const hopper_config *c)
{
    return c->tile.m / 64 / c->warpgroups * c->tile.n / c->piece_n;
}

static bool fit_registers(const problem *p, hopper_config *c)
{
    /* Registers per thread, by the number of consumer warpgroups: at launch, and after setmaxnreg
     * has taken them from a producer warpgroup. */
    static const int own[] = {0, 255, 168, 128}, with_setmaxnreg[] = {0, 255, 232, 160};
    const int groups = c->consumers * c->warpgroups, blocks = c->tile.m / 64 / c->warpgroups;
    const int sums = (blocks + promotes_each_step(p)) * c->tile.n / 2;
    const int operands = c->tile.slices > 1 ? 0 : (int)min64(p->operand_count, 2);
    const int needed = sums + 32 + operands * c->piece_n / 2;
    c->consumer_registers = groups > 1 && needed + 24 > own[groups] ? with_setmaxnreg[groups] : 0;
    /* One instruction must fit in the registers that the kernel starts with. */
    return needed <= with_setmaxnreg[groups] && c->tile.n / 2 + 32 <= own[groups];
}

/* Whether each group has many tiles, all in one column. */
static bool stays_in_column(const problem *p, const hopper_config *c)
{
    const int64_t tile_n = (int64_t)c->tile.n * c->cluster_n,
                  columns = ceil_div(p->shape.n, tile_n);
    const int clusters = p->device->compute_units / (c->cluster_m * c->cluster_n);
    return p->shape.batches == 1 && c->tile.slices == 1 && c->rounds > 2 &&
           columns * tile_n <= RASTER_GROUP_COLUMNS && clusters % columns == 0;
}

/* Divides shared memory between the pipeline's stages and the output's staging buffer. */
static bool fit_shared_memory(const problem *p, hopper_config *c)
{
    const bool is_split = c->tile.slices > 1;
    const int size = output_size(p, c);
    const bool is_staged = is_split || p->access->is_staged;
    const bool prefetches = !is_split && p->access->prefetched >= 0;
    c->piece_n = (int)gcd64(c->tile.n, is_staged && size < 4 ? 64 : 32);
    if (is_staged && c->piece_n * size < 32)
        return false;

    const int pieces = count_pieces(c);
    const int piece_bytes = c->consumers * c->warpgroups * 64 * c->piece_n * size;
    const int stage_bytes = (c->a_lines + c->tile.n) * p->access->line_bytes;
    const int64_t all_steps = c->rounds * ceil_div(p->steps, c->tile.slices);
    const int64_t useful_stages = min64(MOST_STAGES, max64(2, power_of_two_at_least(all_steps)));
    c->stages = 0;
    for (int staged = is_staged ? pieces : 0; staged >= (prefetches ? pieces : is_staged);
         staged--) {
        const int room = p->device->dynamic_local_memory - BARRIER_BYTES - staged * piece_bytes;
        const int stages = (int)min64(useful_stages, room / stage_bytes);
        if ((staged == 0 || pieces % staged == 0) && min64(stages, AMPLE_STAGES) > c->stages) {
            c->stages = stages;
            c->staged_pieces = staged;
        }
    }
    c->keeps_b = stays_in_column(p, c) && c->stages / p->steps * p->steps >= 4;
    if (c->keeps_b)
        c->stages -= (int)(c->stages % p->steps);
    c->shared_bytes =
        (int)round_up((int64_t)c->stages * stage_bytes + (int64_t)c->staged_pieces * piece_bytes,
                      1024) +
        BARRIER_BYTES;
    /* The last stage of a is read as 64 rows. */
    c->shared_bytes =
        (int)max64(c->shared_bytes, (int64_t)(c->stages * c->a_lines + 64) * p->access->line_bytes);
    return c->stages >= min64(3, useful_stages);
}

/* A smooth maximum: two limits of about the same size cost more than either. */
static double bottleneck(double x, double y)
{
    return sqrt(hypot(x * x, y * y));
}

/* The fraction of an operand's loads that reach the L2 cache. The hardware merges some loads of
 * groups that read the same lines at about the same time. */
static double l2_load_share(double readers, int sharers)
{
    return sharers > 1 ? 0.43 : pow(fmax(1, readers), -0.31);
}

/* For one K-block. */
static double wgmma_cycles(const problem *p, const hopper_config *c)
{
    const double line = p->access->line_bytes, m = c->tile.m, n = c->tile.n;
    const double promoting = !promotes_each_step(p) ? 1 : c->warpgroups > 1 ? 1.26 : 1.9;
    return m / 64 * line / 32 * fmax(n / 2, 0.28 * (64 + n)) * promoting + 49;
}

static double step_cycles(const problem *p, const hopper_config *c)
{
    const product_shape shape = p->shape;
    const double line = p->access->line_bytes, m = c->tile.m, n = c->tile.n;
    const double rows = fmin(m, (double)shape.m),
                 columns = c->keeps_b ? 0 : fmin(n, (double)shape.n);

    /* TMA is slow on lines that it has to fill up with zeros. */
    const bool is_ragged = p->s->contract.k % c->tile.k != 0;
    const double per_line = is_ragged ? 4 : line < 128 ? 2.4 : 0.5;
    const double issuing = (rows / c->cluster_n + columns / c->cluster_m) * per_line +
                           (p->access->windows ? 3 * n : 0);

    const double groups =
        (double)min64(c->cluster_tiles * c->cluster_m * c->cluster_n, p->device->compute_units);
    const double a_readers =
        (double)min64(ceil_div(shape.n, c->tile.n), RASTER_GROUP_COLUMNS / c->tile.n);
    const double b_readers = fmin((double)ceil_div(shape.m, c->tile.m), groups / a_readers);
    const double lines = rows * l2_load_share(a_readers, c->cluster_n) +
                         columns * l2_load_share(b_readers, c->cluster_m);
    const double fetching = lines * line * groups / L2_BYTES_PER_CYCLE;
    return bottleneck(bottleneck(wgmma_cycles(p, c), issuing),
                      bottleneck(fetching, 400.0 / (c->stages - 1)));
}

static double epilogue_cycles(const problem *p, const hopper_config *c)
{
    const double per_sum =
        0.2 + (c->tile.slices > 1 ? 0
                                  : 3.5 * p->formula_count + (p->access->is_mapped   ? 0
                                                              : p->access->is_staged ? 10
                                                                                     : 20));
    const double computing =
        c->tile.m * c->tile.n / 128.0 * per_sum * (c->warpgroups == 1 ? 1.4 : 1);
    const double bytes = (double)min64(c->tile.m, p->shape.m) * c->tile.n * output_size(p, c);
    return fmax(computing + 246.0 * count_pieces(c), bytes / STORED_BYTES_PER_CYCLE);
}

/* The card runs at its power limit, so idle multiprocessors let the others clock higher. */
static double clock_factor(const problem *p, const hopper_config *c)
{
    const double useful =
        (double)p->shape.batches * (double)p->shape.m * (double)p->shape.n * c->tile.slices;
    return IDLE_CLOCK_FACTOR +
           0.17 * useful / ((double)c->rounds * c->tile.m * c->tile.n * p->device->compute_units);
}

static double predict(const problem *p, const hopper_config *c)
{
    const int64_t rounds = c->rounds, steps = ceil_div(p->steps, c->tile.slices);
    const double products = (double)steps * step_cycles(p, c), finishing = epilogue_cycles(p, c);
    const double turns = (double)ceil_div(rounds, c->consumers) * (products + finishing);
    const double tiles = c->consumers == 1 ? turns
                                           : fmax((double)rounds * products + finishing,
                                                  turns + (rounds % 2 ? 0 : products));
    const double starting = (c->a_lines + c->tile.n) * p->access->line_bytes / 57.0 +
                            (c->cluster_m * c->cluster_n > 1 ? 280 : 0);
    return starting + bottleneck(tiles * clock_factor(p, c), p->memory_cycles) +
           split_k_cycles(p->shape, p->device, c->tile.slices);
}

static double count_memory_bytes(const step *s, const step *windows)
{
    const epilogue *e = &s->epilogue;
    int64_t a_dims[MAX_RANK], b_dims[MAX_RANK];
    contract_operand_dims(s, a_dims, b_dims);
    const product_shape shape = contract_shape(s);
    const double a_elements = fmin((double)product(a_dims, e->rank),
                                   (double)shape.batches * (double)shape.m * (double)shape.k);
    if (windows)
        contract_operand_dims(windows, b_dims, a_dims);
    const double b_elements =
        fmin((double)product(b_dims, windows ? windows->epilogue.rank : e->rank),
             (double)shape.batches * (double)shape.n * (double)shape.k);
    double bytes = (a_elements + b_elements) * dtype_size(s->contract.a.type);
    for (int i = 0; i < e->program.node_count; i++) {
        const ir_node *node = &e->program.nodes[i];
        if ((node->op == IR_LOAD || node->op == IR_STORE) &&
            is_full_size(e, &e->views[node->index]))
            bytes += (double)product(e->dims, e->rank) * dtype_size(e->views[node->index].type);
    }
    return bytes;
}

static bool is_sensible(const problem *p, const hopper_config *c)
{
    const int64_t rounds = c->rounds;
    const int batch_axes = p->s->contract.batch_rank + (c->tile.slices > 1);
    const bool is_forced = c->tile.slices == p->min_slices;
    if (c->tile.slices > 1 && (c->consumers > 1 || (rounds > 1 && !is_forced) || batch_axes > 2))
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

static void consider(const problem *p, hopper_config c, ranking *best)
{
    if (!is_sensible(p, &c) || !fit_shared_memory(p, &c) || !fit_registers(p, &c))
        return;
    c.cycles = predict(p, &c);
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
static void consider_splits(const problem *p, hopper_config *c, double per_step, ranking *best)
{
    set_slices(p, c, 1);
    int64_t slices = p->device->compute_units / (c->cluster_tiles * c->cluster_m * c->cluster_n);
    do {
        slices = max64(slices, p->min_slices);
        if (slices != c->tile.slices)
            set_slices(p, c, (int)ceil_div(p->steps, ceil_div(p->steps, slices)));
        /* predict() is never below these bounds, and fewer slices only multiply for longer. */
        const double multiplying =
            (double)(c->rounds * ceil_div(p->steps, c->tile.slices)) * per_step;
        if (multiplying * IDLE_CLOCK_FACTOR > best->limit)
            return;
        const double room = best->limit - split_k_cycles(p->shape, p->device, c->tile.slices);
        if (p->memory_cycles <= room && multiplying * clock_factor(p, c) <= room)
            consider(p, *c, best);
        slices = c->tile.slices * 3 / 4;
    } while (c->tile.slices > p->min_slices);
}

static int tile_k(const problem *p)
{
    return p->access->line_bytes / dtype_size(p->s->contract.a.type);
}

/* A transposed operand is loaded in panels of 64 lines. */
static bool can_load_b(const problem *p, int tile_n)
{
    return !p->access->b_is_transposed || tile_n % 64 == 0;
}

static int count_a_lines(const problem *p, int tile_m)
{
    return p->shape.m < 64 && !p->access->a_is_transposed ? (int)round_up(p->shape.m, 16) : tile_m;
}

/* A coarse search takes no clusters, and only widths that are powers of two. */
static void search(const problem *p, bool is_coarse, ranking *best)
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
            const double per_step = wgmma_cycles(p, &c);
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
static hopper_config best_common_config(const problem *p)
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

static void prefer_common_config(const problem *p, ranking *best)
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
    problem p = {s,
                 access,
                 device,
                 contract_shape(s),
                 hopper_count_steps(s, access->line_bytes),
                 count_memory_bytes(s, access->windows) / MEMORY_BYTES_PER_CYCLE};
    p.min_slices = min_slices(s, p.steps);
    for (int i = 0; i < s->epilogue.program.node_count; i++) {
        const ir_node *node = &s->epilogue.program.nodes[i];
        p.operand_count += node->op == IR_LOAD && node->index != access->prefetched;
        p.formula_count += ir_cost(node->op);
    }

    /* The coarse search only sets the limit, with which the full one skips most predictions. */
    ranking fastest = {best, 0, wanted, INFINITY};
    search(&p, true, &fastest);
    fastest.count = 0;
    search(&p, false, &fastest);
    if (s->contract.sizes_vary && fastest.count > 0)
        prefer_common_config(&p, &fastest);
    return fastest.count;
}
