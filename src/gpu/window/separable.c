/* A depthwise convolution and the 1 x 1 convolution after it, in one kernel. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/contract/hopper/hopper.h"
#include "gpu/contract/mma.h"
#include "gpu/contract/repack.h"
#include "gpu/window/depthwise.h"
#include "kernel_sources.h"

#include <math.h>

enum { WARP_ROWS = 32, WARP_COLUMNS = 32, WARPS = DEPTHWISE_GROUP_SIZE / 32 };
enum { MOST_KEPT_BYTES = 44 << 10, MOST_TILES = 128 };

typedef struct {
    depthwise_config tile;
    int tiles; /* to a group */
    double cycles;
} separable_config;

static int line_bytes(const step *product)
{
    return (int)product->contract.k * dtype_size(product->contract.a.type);
}

/* So that two lines cover all the banks. */
static int pixel_bytes(const step *product)
{
    return (int)round_up(line_bytes(product) + 64, 128) - 64;
}

static int kept_rows(const separable_config *c)
{
    return (int)round_up((int64_t)c->tiles * c->tile.tile[0] * c->tile.tile[1], WARP_ROWS);
}

static int64_t count_groups(const depthwise *d, const separable_config *c)
{
    return ceil_div(d->step.epilogue.dims[IMAGE_AXIS] * count_depthwise_tiles(d, &c->tile),
                    c->tiles);
}

/* Like the depthwise kernel, it is bound by issuing instructions, given a few groups to a unit. Its
 * barrier leaves more slots empty. */
static double predict(const depthwise *d, const step *product, const device_info *device,
                      const separable_config *c)
{
    enum { PER_64_BYTES = 130, PER_BLOCK = 300, START = 300, LEAST_GROUPS = 4 };
    const int64_t items = c->tiles * product->contract.k / c->tile.channels;
    const int64_t blocks =
        kept_rows(c) / WARP_ROWS * ceil_div(contract_shape(product).n, WARP_COLUMNS);
    const double instructions =
        START +
        (double)ceil_div(items, DEPTHWISE_GROUP_SIZE) * count_depthwise_instructions(d, &c->tile) +
        (double)(ceil_div(blocks, WARPS) *
                 (PER_BLOCK + PER_64_BYTES * ceil_div(line_bytes(product), 64)));
    return 1.25 * instructions *
           hypot((double)count_groups(d, c) / device->compute_units, LEAST_GROUPS);
}

static separable_config configure(const depthwise *d, const step *product,
                                  const device_info *device, const depthwise_config *tiles,
                                  int count)
{
    separable_config best = {.tiles = 1, .cycles = INFINITY};
    for (int i = 0; i < count; i++)
        for (separable_config c = {tiles[i], 1};
             c.tiles <= MOST_TILES && kept_rows(&c) * pixel_bytes(product) <= MOST_KEPT_BYTES;
             c.tiles++) {
            c.cycles = predict(d, product, device, &c);
            best = c.cycles < best.cycles ? c : best;
        }
    return best;
}

static double predict_apart(const planner *p, const depthwise_config *tile, const step *product)
{
    const product_shape shape = contract_shape(product);
    const double writing =
        (double)shape.m * line_bytes(product) / p->target.device->memory_bytes_per_cycle;
    return tile->cycles + writing / 2 + LAUNCH_CYCLES + hopper_predict(p, product);
}

static void define_kept(builder *b, const step *product, const separable_config *c)
{
    define(b, "TILES", c->tiles);
    define(b, "KEPT_ROWS", kept_rows(c));
    define(b, "PIXEL_BYTES", pixel_bytes(product));
}

static status plan_kernel_of(planner *p, const depthwise *d, const step *product,
                             const separable_config *c)
{
    const epilogue *e = &d->step.epilogue;
    builder b;
    builder_init(&b, p, &d->step);
    b.has_wide_index |= needs_wide_index(product);
    define(&b, "IS_PROLOGUE", true);
    define_kept(&b, product, c);
    name_view(&b, "result", (int)(epilogue_output(e) - e->views));
    include_depthwise(&b, d, &c->tile);
    builder_end_prologue(&b);

    define_kept(&b, product, c);
    define(&b, "RESIDENT_GROUPS", count_resident_groups(d));
    define(&b, "LINE_BYTES", line_bytes(product));
    pass_view(&b, "b", &product->contract.b, 2, 1);
    pass_order(&b);
    const int64_t columns =
        min64(max64(power_of_two_at_least(contract_shape(product).n), 8), WARP_COLUMNS);
    print_epilogue(&b, &product->epilogue,
                   &(epilogue_style){1, (int)columns / 4, sums_integers(product)});
    include(&b, source_finish_cl);
    include_mma(&b, &product->contract);
    include(&b, source_pointwise_cl);
    return builder_finish(&b, "separable",
                          (launch_shape){{count_groups(d, c)}, {DEPTHWISE_GROUP_SIZE}});
}

/* Whether the product's rows are the pixels that the window step stores, and only it reads them. */
static bool takes_pixels(const planner *p, const step *window, const step *product)
{
    const contract_step *c = &product->contract;
    const epilogue *e = &window->epilogue;
    if (!epilogue_has_one_store(e) || c->batch_rank > 0 || c->spatial_rank > 0)
        return false;
    const view *stored = epilogue_output(e);
    int64_t stride = 1;
    for (int axis = e->rank - 1; axis >= 0; stride *= e->dims[axis--])
        if (e->dims[axis] > 1 && stored->strides[axis] != stride)
            return false;
    for (int v = 0; v < product->epilogue.view_count; v++)
        if (product->epilogue.views[v].slot == stored->slot)
            return false;
    return c->a.slot == stored->slot && c->b.slot != stored->slot &&
           c->a.offset == stored->offset && c->k == e->dims[CHANNEL_AXIS] &&
           c->a.strides[0] == c->k && contract_shape(product).m * c->k == stride &&
           is_private_to(p, stored->slot, 0, 1);
}

static bool has_parameters(const planner *p, const epilogue *e)
{
    for (int v = 0; v < e->view_count; v++)
        if (is_parameter(p, e->views[v].slot))
            return true;
    return false;
}

static status plan_separable(planner *p, const step *const *steps, int count, int *taken)
{
    (void)count;
    const device_info *device = p->target.device;
    const step *product = steps[1];
    const dtype type = product->contract.a.type;
    if (!device->has_tensor_maps)
        return decline("the device is not a Hopper under CUDA");
    NEW(depthwise, d);
    TRY(describe_depthwise(p, steps[0], false, d));
    TRY(check_tensor_core_work(product));
    if (d->step.window.is_transposed || step_has_f64(&d->step) ||
        has_parameters(p, &d->step.epilogue) || (dtype_size(type) != 2 && !dtype_is_byte(type)) ||
        product->contract.k > MOST_KEPT_BYTES || line_bytes(product) % 16 ||
        !takes_pixels(p, &d->step, product) || !is_k_major(p, product, OPERAND_A) ||
        !is_k_major(p, product, OPERAND_B))
        return decline("no product of bytes or 16 bits takes just its pixels");
    depthwise_config tiles[DEPTHWISE_CHOICES];
    const int choices = rank_depthwise(d, device, predict_depthwise, tiles);
    const separable_config c = configure(d, product, device, tiles, choices);
    if (!isfinite(c.cycles) || c.cycles > predict_apart(p, tiles, product))
        return decline("the two steps are faster apart");
    TRY(plan_kernel_of(p, d, product, &c));
    plan_spare_buffer(p, product->contract.a.slot);
    *taken = 2;
    return dnnl_success;
}

const fuser gpu_separable = {{1 << STEP_WINDOW, 1 << STEP_CONTRACT}, "separable", plan_separable};
