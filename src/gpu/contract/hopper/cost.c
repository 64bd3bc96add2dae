#include "gpu/contract/hopper/cost.h"

#include "core/integers.h"
#include "gpu/contract/split_f32.h"

#include <math.h>

struct hopper_costs hopper_costs = {
#define X(name, value, meaning) value,
    HOPPER_COSTS(X)
#undef X
};
static const struct hopper_costs *const cost = &hopper_costs;

enum { CACHE_LINE_BYTES = 128, WGMMA_K_BYTES = 32, PROMOTION_LATENCY = 100 };

int hopper_output_size(const hopper_problem *p, const hopper_config *c)
{
    return c->tile.slices > 1 ? 4 : dtype_size(p->s->epilogue.views[p->access->output].type);
}

int hopper_stored_columns(const hopper_access *access, const hopper_config *c)
{
    return access->second_b ? c->tile.n / 2 : c->tile.n;
}

int hopper_count_pieces(const hopper_problem *p, const hopper_config *c)
{
    return c->tile.m / 64 / c->warpgroups * hopper_stored_columns(p->access, c) / c->piece_n;
}

/* A smooth maximum: two limits of about the same size cost more than either. */
static double bottleneck(double x, double y)
{
    return sqrt(hypot(x * x, y * y));
}

/* The hardware merges some loads of groups that read the same lines at about the same time. */
static double l2_load_share(double readers, int sharers)
{
    return sharers > 1 ? cost->multicast_share : pow(fmax(1, readers), -cost->merging);
}

/* The tensor cores take n / 2 cycles for one instruction, unless shared memory holds them up. */
double hopper_wgmma_cycles(const hopper_problem *p, const hopper_config *c)
{
    const double m = c->tile.m, n = c->tile.n;
    const double products =
        m / 64 * p->access->line_bytes / WGMMA_K_BYTES * fmax(n / 2, cost->wgmma_line * (64 + n));
    if (p->access->unsplit)
        return PART_PRODUCTS * products +
               (c->warpgroups > 1 ? 1 : m / 32) * (PROMOTION_LATENCY + n);
    const double promoting = !hopper_promotes(p->s, p->access) ? 1
                             : c->warpgroups > 1               ? cost->shared_promotion
                                                               : cost->lone_promotion;
    return products * promoting + cost->step;
}

static bool is_ragged(const hopper_problem *p, const hopper_config *c)
{
    return p->s->contract.k % c->tile.k != 0;
}

static double step_cycles(const hopper_problem *p, const hopper_config *c)
{
    const product_shape shape = p->shape;
    const double line = p->access->line_bytes, m = c->tile.m, n = c->tile.n;
    const double rows = fmin(m, (double)shape.m),
                 columns = c->kept_steps ? 0 : fmin(n, (double)shape.n);
    const double per_line = is_ragged(p, c)           ? cost->ragged_line
                            : line < CACHE_LINE_BYTES ? cost->short_line
                                                      : cost->whole_line;
    const double issuing = (rows / c->cluster_n + columns / c->cluster_m) * per_line +
                           (p->access->windows ? cost->window_column * n : 0);

    const int units = p->device->compute_units, parts = hopper_count_parts(p->access);
    const double groups = (double)min64(c->cluster_tiles * c->cluster_m * c->cluster_n, units);
    const double a_readers =
        (double)min64(ceil_div(shape.n, c->tile.n), RASTER_GROUP_COLUMNS / c->tile.n);
    const double b_readers = fmin((double)ceil_div(shape.m, c->tile.m), groups / a_readers);
    const double lines = rows * l2_load_share(a_readers, c->cluster_n) +
                         columns * l2_load_share(b_readers, c->cluster_m);
    const double fetching = lines * line * groups / (units * cost->l2_bytes);
    return bottleneck(bottleneck(hopper_wgmma_cycles(p, c), parts * issuing),
                      parts * bottleneck(fetching, cost->step_latency / (c->stages - parts)));
}

/* The two products, a softmax that nothing overlaps, and the latencies between them. */
double hopper_attending_cycles(const head_columns *heads)
{
    const double side = (double)round_up(heads->length, 64);
    return side * side * (heads->size / 1024.0 + 0.07) + 1000;
}

/* Of block maps. Each warpgroup takes 512 packs at a time. */
static double mapping_cycles(const hopper_problem *p, const hopper_config *c)
{
    if (!p->access->block_width)
        return 0;
    const int packs = c->tile.m * c->tile.n / p->access->block_lanes;
    return 1800.0 * (double)ceil_div(packs, INT64_C(512) * c->warpgroups);
}

static double epilogue_cycles(const hopper_problem *p, const hopper_config *c)
{
    const double storing = p->access->is_mapped || p->access->skips_stores ? 0
                           : p->access->is_staged                          ? cost->copied_sum
                                                                           : cost->scattered_sum;
    const double per_sum =
        cost->sum + (c->tile.slices > 1 ? 0 : cost->formula * p->formula_count + storing);
    const int columns = hopper_stored_columns(p->access, c);
    const double computing =
        c->tile.m * columns / 128.0 * per_sum * (c->warpgroups == 1 ? cost->lone_epilogue : 1);
    if (p->access->heads)
        return computing + hopper_attending_cycles(p->access->heads);
    const double bytes = (double)min64(c->tile.m, p->shape.m) * columns * hopper_output_size(p, c);
    return fmax(computing + cost->piece * hopper_count_pieces(p, c) + mapping_cycles(p, c),
                bytes / cost->stored_bytes);
}

/* The card runs at its power limit. */
double hopper_clock_factor(const hopper_problem *p, const hopper_config *c)
{
    const double useful =
        (double)p->shape.batches * (double)p->shape.m * (double)p->shape.n * c->tile.slices;
    const double busy =
        useful / ((double)c->rounds * c->tile.m * c->tile.n * p->device->compute_units);
    return (1 + cost->busy_slowdown * busy) / (1 + cost->busy_slowdown);
}

static double starting_cycles(const hopper_problem *p, const hopper_config *c)
{
    const double kept_lines =
        (double)c->kept_steps * (double)min64(c->tile.n, p->shape.n) / c->cluster_m;
    return (c->a_lines + c->tile.n) * p->access->line_bytes / cost->first_bytes +
           kept_lines * (is_ragged(p, c) ? cost->kept_ragged_line : cost->kept_line) +
           (c->cluster_m * c->cluster_n > 1 ? cost->cluster : 0) +
           (c->consumers > 1 ? cost->second_consumer : 0);
}

/* How many times a row of the output is cut within a cache line, between two clusters. */
static double count_cut_lines(const hopper_problem *p, const hopper_config *c)
{
    const int size = hopper_output_size(p, c), columns = c->tile.n * c->cluster_n;
    const bool is_aligned =
        p->shape.n * size % CACHE_LINE_BYTES == 0 && columns * size % CACHE_LINE_BYTES == 0;
    return is_aligned ? 0 : (double)(ceil_div(p->shape.n, columns) - 1);
}

double hopper_cycles(const hopper_problem *p, const hopper_config *c)
{
    const int64_t rounds = c->rounds, steps = ceil_div(p->steps, c->tile.slices);
    const double products = (double)steps * step_cycles(p, c), finishing = epilogue_cycles(p, c);
    const double turns = (double)ceil_div(rounds, c->consumers) * (products + finishing);
    const double tiles = c->consumers == 1 ? turns
                                           : fmax((double)rounds * products + finishing,
                                                  turns + (rounds % 2 ? 0 : products));
    const double row_lines = (double)p->shape.n * hopper_output_size(p, c) / CACHE_LINE_BYTES;
    const double moving =
        p->memory_cycles * (1 + cost->cut_lines * count_cut_lines(p, c) / row_lines);
    return starting_cycles(p, c) + bottleneck(tiles * hopper_clock_factor(p, c), moving) +
           split_k_cycles(p->shape, p->device, c->tile.slices);
}

double hopper_memory_cycles(const step *s, const step *windows, const device_info *device)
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
    return bytes / (device->memory_bytes_per_cycle * cost->memory_share);
}
