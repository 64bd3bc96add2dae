/* Attention on the tensor cores of NVIDIA's Turing and later, by mma.sync. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/attention/work_tiles.h"
#include "gpu/contract/mma.h"
#include "gpu/selftest/selftest.h"
#include "kernel_sources.h"

enum { MOST_SUMS = 192, MOST_OFFERS = 3, SHORT_CACHE = 2048 };

typedef struct {
    int tile_m, tile_n, warps, stages;
} tile_config;

/* Best first, among those that fit and are not much taller than the rows. */
static const tile_config tile_configs[] = {
    {128, 64, 4, 2}, {128, 32, 4, 2}, {64, 64, 4, 2},  {64, 32, 4, 2},
    {64, 32, 4, 1},  {32, 32, 2, 2},  {16, 128, 4, 3}, {16, 64, 4, 4},
    {16, 64, 4, 2},  {16, 32, 2, 2},  {32, 16, 2, 1},  {16, 16, 1, 1},
};

static int count_blocks(const tile_config *v)
{
    return (int)ceil_div(v->tile_m / 16, v->warps);
}

static int warp_columns(const tile_config *v)
{
    return v->tile_m == 16 ? v->tile_n / v->warps : v->tile_n;
}

typedef struct {
    const tile_config *config;
    work_shape shape;
} mma_choice;

/* The sums of two gradients do not fit in registers beyond 128 elements. */
static int count_slices(const attention_step *a, attention_pass pass)
{
    return pass == PASS_KEY_GRADIENT && padded_head(a, 32) > 128 ? 2 : 1;
}

static int head_of(const attention_step *a)
{
    return padded_head(a, padded_head(a, 32) > 128 ? 64 : 32);
}

static int shared_bytes(const attention_step *a, const tile_config *v)
{
    const int lines = v->tile_m * (1 + a->is_backward) + 2 * v->stages * v->tile_n;
    return (int)round_up(lines * (2 * head_of(a) + 16) + a->is_backward * v->stages * v->tile_n * 8,
                         128);
}

static bool fits(const attention_step *a, const tile_config *v, const device_info *device)
{
    const int head = head_of(a), key_sums = head / count_slices(a, PASS_KEY_GRADIENT);
    const int blocks = count_blocks(v), columns = warp_columns(v);
    const int sums = a->is_backward ? (int)max64(key_sums, head / 2) + columns * 3 / 2
                                    : blocks * (head + columns) / 2 + blocks / 2 * 32;
    return sums <= MOST_SUMS && (!a->is_backward || v->tile_m == 16 * v->warps) &&
           shared_bytes(a, v) <= local_memory_room(device);
}

static status plan_pass(planner *p, const step *s, const void *choice)
{
    const attention_step *a = &s->attention;
    const tile_config *v = ((const mma_choice *)choice)->config;
    const work_shape *shape = &((const mma_choice *)choice)->shape;
    const view *queries = &s->epilogue.views[ATTENTION_QUERIES];
    const int head = head_of(a);
    builder b;
    builder_init(&b, p, s);
    add_attention(&b, s, shape);
    define(&b, "BLOCKS", count_blocks(v));
    define(&b, "WARP_N", warp_columns(v));
    define(&b, "STAGES", v->stages);
    define(&b, "LINE_ITEMS", gcd64(head / 8, 16));
    include_rows(&b, s, shape, head, head / count_slices(a, shape->pass));
    include_mma(&b, &(contract_step){.a = *queries, .b = *queries});
    include(&b, source_mma_attention_cl);
    return builder_finish(
        &b, "mma_attention",
        (launch_shape){{count_work_tiles(a, shape)},
                       {32 * v->warps},
                       p->target.device->dynamic_local_memory ? shared_bytes(a, v) : 0});
}

static status plan_passes(planner *p, const step *s, const void *choice)
{
    mma_choice c = *(const mma_choice *)choice;
    if (!s->attention.is_backward)
        return plan_split_kv(p, s, c.shape.splits, plan_pass, &c);
    for (c.shape.pass = PASS_QUERY_GRADIENT; c.shape.pass <= PASS_KEY_GRADIENT; c.shape.pass++) {
        c.shape.splits = count_slices(&s->attention, c.shape.pass);
        TRY(plan_pass(p, s, &c));
    }
    return dnnl_success;
}

static int count_resident(const attention_step *a, const tile_config *v, const device_info *device)
{
    return (int)min64(unit_local_memory(device) / (shared_bytes(a, v) + RESERVED_LOCAL_BYTES),
                      12 / v->warps);
}

static status plan_mma(planner *p, const step *s)
{
    const attention_step *a = &s->attention;
    const device_info *device = p->target.device;
    TRY(check_16_bits(s));
    TRY(check_mma(device, s->epilogue.views[ATTENTION_QUERIES].type));
    if (device->ptx_architecture < AMPERE && (a->key_size % 4 || a->value_size % 4))
        return decline("Turing copies heads only in pieces of 8 bytes");
    TRY(selftest_admit(p, FAMILY_MMA_ATTENTION));
    int offers = 0;
    for (const tile_config *v = tile_configs;
         v < tile_configs + COUNT(tile_configs) && offers < MOST_OFFERS; v++) {
        mma_choice c = {v, {PASS_FORWARD, v->tile_m, v->tile_n, true, .is_packed = true}};
        const bool is_too_tall =
            !a->is_backward && v->tile_m > 16 && count_rows(a, &c.shape) <= v->tile_m / 2;
        /* For a short cache, stages would only take room from the kernels that start early. */
        const bool is_too_deep = v->stages > 2 && a->keys <= SHORT_CACHE;
        if (!fits(a, v, device) || is_too_tall || is_too_deep)
            continue;
        offers++;
        c.shape.splits = choose_splits(p, s, c.shape, count_resident(a, v, device));
        if (plan_offer(p, "%dx%d_w%d_s%d_p%d", v->tile_m, v->tile_n, v->warps, v->stages,
                       c.shape.splits))
            return plan_packed(p, s, plan_passes, &c);
    }
    return offers ? passed_over() : decline("heads of %d do not fit in shared memory", head_of(a));
}

const implementation gpu_mma_attention = {STEP_ATTENTION, "mma_attention", plan_mma};
