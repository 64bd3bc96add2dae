/* A few rows times a small matrix, as in decoding, by NVIDIA's mma.sync. Each launch costs as much
 * as such a product, so the kernel may also do the norm before it and the maps after it. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/codegen/print_epilogue.h"
#include "gpu/contract/mma.h"
#include "gpu/contract/quantized_spans.h"
#include "gpu/contract/repack.h"
#include "gpu/reduce/reduce.h"
#include "gpu/selftest/selftest.h"
#include "kernel_sources.h"
#include "plan/gating.h"
#include "plan/tails.h"

enum { RUN = 8, TILE_N = 2 * RUN, MOST_ROWS = 16, MOST_CHUNKS = 8, RESIDENT_WARPS = 16 };
enum { FLOAT_CHUNK = 32, FEWEST_FLOAT_WARPS = 4, MOST_SOURCE_TERMS = 8192 };

/* All but the first may be null. */
typedef struct {
    const step *product, *norm;
    const contract_step *second; /* has the weights that give input 1 */
    const tailed_product *tails;
} gemv_work;

typedef struct {
    int64_t groups;
    int tile_m, chunks;
    int tiles, warps; /* to a group, and to a tile */
} gemv_config;

static product_shape shape_of(const step *s)
{
    return (product_shape){1, s->epilogue.dims[0], s->epilogue.dims[1], s->contract.k};
}

/* `warps` is the least. Each result has a thread. */
static int round_warps(const gemv_work *w, int64_t warps)
{
    warps = min64(max64(warps, ceil_div(shape_of(w->product).m * TILE_N, 32)), INT16_MAX);
    return (int)(w->norm ? power_of_two_at_least(warps) : warps);
}

static int64_t count_source_terms(const gemv_work *w)
{
    const product_shape shape = shape_of(w->product);
    return w->norm ? power_of_two_at_least(shape.m * shape.k) : 0;
}

/* The size of the kernel's shared_memory, with quantised weights. */
static int64_t shared_bytes(const gemv_work *w, const gemv_config *v)
{
    const contract_step *c = &w->product->contract;
    const int64_t warps = v->warps, span_bytes = choose_span(c) * dtype_bits(c->b.type) / 8;
    const int64_t of_tile =
        (warps * v->chunks * span_bytes + 16) * TILE_N + 8 + 4 * warps * v->tile_m * (TILE_N + 4);
    return v->tiles * (of_tile + (w->norm ? warps * 32 * 4 : 0)) + 2 * count_source_terms(w) + 32;
}

static status configure_floats(const gemv_work *w, int64_t units, gemv_config *v)
{
    const int64_t k = w->product->contract.k;
    v->tile_m = (int)round_up(shape_of(w->product).m, 8);
    v->chunks =
        k <= FEWEST_FLOAT_WARPS * MOST_CHUNKS / 2 * FLOAT_CHUNK ? MOST_CHUNKS / 2 : MOST_CHUNKS;
    v->warps = round_warps(w, max64(ceil_div(k, v->chunks * FLOAT_CHUNK), FEWEST_FLOAT_WARPS));
    return v->groups <= RESIDENT_WARPS / v->warps * units
               ? dnnl_success
               : decline("the weights do not fit in registers");
}

/* Unpacking takes time, so each multiprocessor gets one group. Short runs of K end sooner, unless
 * their warps crowd out the next kernel's. */
static status configure_quantized(const gemv_work *w, const device_info *device, gemv_config *v)
{
    const contract_step *c = &w->product->contract;
    const int64_t tiles = min64(ceil_div(v->groups, device->compute_units), 2 * RESIDENT_WARPS);
    const int wanted = RESIDENT_WARPS / (w->tails ? 2 : 1);
    v->tiles = (int)(w->norm ? power_of_two_at_least(tiles) : tiles);
    v->groups = ceil_div(v->groups, v->tiles);
    for (int chunks = 2; chunks * shape_of(w->product).m <= MOST_CHUNKS; chunks *= 2) {
        v->chunks = chunks;
        v->tile_m = MOST_CHUNKS / chunks;
        v->warps = round_warps(w, ceil_div(c->k / choose_span(c), chunks));
        if (v->tiles * v->warps <= wanted)
            break;
    }
    if (!v->chunks || v->tiles * v->warps > (w->tails ? 1 : 2) * RESIDENT_WARPS ||
        v->groups > device->compute_units || shared_bytes(w, v) > device->dynamic_local_memory)
        return decline("the rows are not few, or the weights do not fit in shared memory");
    return dnnl_success;
}

static status configure(const planner *p, const gemv_work *w, gemv_config *v)
{
    *v = (gemv_config){ceil_div(shape_of(w->product).n, w->second ? RUN : TILE_N), .tiles = 1};
    return w->product->contract.is_quantized
               ? configure_quantized(w, p->target.device, v)
               : configure_floats(w, p->target.device->compute_units, v);
}

static status check_product(const planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    if (c->is_quantized) {
        if (!p->target.device->has_tensor_maps || !has_constant_weights(p, c))
            return decline("the weights are not constants on a Hopper under CUDA");
        if ((c->b.offset | c->b.strides[1]) * dtype_bits(c->b.type) % 128)
            return decline("the lines of weights do not start on 16 bytes");
        return check_spans(p, s);
    }
    TRY(check_16_bit_product(p->target.device, s));
    const int64_t rows = contract_shape(s).m;
    if (rows > MOST_ROWS)
        return decline("it has over %d rows", MOST_ROWS);
    if ((c->sizes_vary || rows > 8) && !is_slot_constant(p, c->b.slot))
        return decline("it gains little from weights that are not constant, and costs a compile");
    if (c->k % 8 || !is_k_major(p, s, OPERAND_A) || !is_k_major(p, s, OPERAND_B))
        return decline("an operand is not contiguous and aligned along K");
    return dnnl_success;
}

static void pass_floats(builder *b, const contract_step *c, const contract_step *second)
{
    pass_index(b, "k", c->k);
    pass_view(b, "a", &c->a, 2, 1);
    pass_view(b, "b", &c->b, 2, 1);
    if (second)
        pass_pointer(b, "second_b", &second->b, 1);
    include_mma(b, c);
}

static void pass_tails(builder *b, const tailed_product *t)
{
    define(b, "TAILS", t ? t->count : 0);
    if (!t)
        return;
    int64_t spacings[MAX_RANK];
    for (int axis = 0; axis < t->step.epilogue.rank; axis++)
        spacings[axis] = max64(t->spacings[axis], 1);
    pass_divisor(b, "runs_to_partner", t->partner_distance / RUN);
    pass_constants(b, "tail_axes", t->first_axes, t->count + 1);
    pass_indices(b, "tail_starts", t->starts, t->count);
    pass_divisors(b, "spacings", spacings, t->step.epilogue.rank);
}

static const epilogue *whole_epilogue(const gemv_work *w)
{
    return &(w->tails ? &w->tails->step : w->product)->epilogue;
}

static status plan_work(planner *p, const gemv_work *w, const gemv_config *v)
{
    const contract_step *c = &w->product->contract;
    const int warps = v->warps * v->tiles;
    builder b;
    builder_init(&b, p, w->product);
    if (w->norm)
        add_prologue(&b, w->norm, 32 * warps);
    b.lets_next_start = true;
    define(&b, "TILES", v->tiles);
    define(&b, "TILE_M", v->tile_m);
    define(&b, "CHUNKS", v->chunks);
    define(&b, "RESIDENT_GROUPS", (c->is_quantized && !w->tails ? 2 : 1) * RESIDENT_WARPS / warps);
    define(&b, "B_IS_CONSTANT", has_constant_weights(p, c));
    define(&b, "IS_GATED", w->second != NULL);
    define(&b, "SOURCE_TERMS", count_source_terms(w));
    pass_index(&b, "m", shape_of(w->product).m);
    pass_tails(&b, w->tails);
    const epilogue_style style = {1, 1, .part_of_view = w->tails ? w->tails->tail_of_view : NULL};
    print_epilogue(&b, whole_epilogue(w), &style);
    (c->is_quantized ? include_spans : pass_floats)(&b, c, w->second);
    if (c->is_quantized)
        include(&b, source_hopper_cu);
    include(&b, source_gemv_tile_cl);
    include(&b, c->is_quantized ? source_gemv_quantized_cl : source_gemv_floats_cl);
    include(&b, source_gemv_cl);
    const int bytes = c->is_quantized ? (int)shared_bytes(w, v) : 0;
    return builder_finish(&b, "gemv", (launch_shape){{v->groups}, {32 * warps}, bytes});
}

static status plan_gemv(planner *p, const step *s)
{
    const gemv_work w = {s};
    gemv_config v;
    TRY(check_product(p, s));
    TRY(configure(p, &w, &v));
    TRY(selftest_admit(p, FAMILY_MMA_GEMV));
    if (!plan_offer(p, "%dx%d_w%d", v.tile_m, TILE_N, v.warps))
        return passed_over();
    return plan_work(p, &w, &v);
}

/* Whether the norm gives the whole source of the product, and nothing else up to step `last`. */
static bool only_feeds(const planner *p, const gemv_work *w, const gemv_config *v, int last)
{
    const epilogue *norm = &w->norm->epilogue, *e = whole_epilogue(w);
    const view *stored = epilogue_output(norm), *a = &w->product->contract.a;
    const product_shape shape = shape_of(w->product);
    for (int i = 0; i < e->view_count; i++)
        if (e->views[i].slot == stored->slot)
            return false;
    return fits_prologue(p, w->norm, 32 * v->warps * v->tiles) &&
           is_private_to(p, stored->slot, 0, last) && a->slot == stored->slot &&
           a->offset == stored->offset && norm->dims[0] == shape.m && norm->dims[1] == shape.k &&
           stored->strides[1] == 1 &&
           (shape.m == 1 || (a->strides[0] == shape.k && stored->strides[0] == shape.k)) &&
           shape.m * shape.k <= MOST_SOURCE_TERMS;
}

static status plan_fused(planner *p, const step *const *steps, int count, int *taken)
{
    const int position = steps[0]->kind == STEP_REDUCE;
    gemv_work w = {steps[position], position ? steps[0] : NULL};
    if (!p->target.device->has_tensor_maps)
        return decline("the device is not a Hopper under CUDA");
    if (w.product->kind != STEP_CONTRACT && w.product->kind != STEP_QUANTIZED_CONTRACT)
        return decline("no product follows");
    TRY(check_product(p, w.product));
    gemv_config v;
    TRY(configure(p, &w, &v));
    NEW(gated_product, gated);
    NEW(tailed_product, tailed);
    int following = count - position - 1;
    status joined = following ? join_gated(p, steps, position, gated) : dnnl_unimplemented;
    if (joined == dnnl_success) {
        w.product = &gated->step;
        w.second = &gated->second;
        following = 1;
        TRY(check_product(p, w.product));
        if (!are_constant_twins(p, &w.product->contract, w.second) || w.second->b.offset % 32)
            return decline("the two matrices do not lie alike");
    } else if (joined == dnnl_unimplemented && following) {
        joined = join_tails(p, w.product, steps + position + 1, &following, RUN, tailed);
        w.tails = joined == dnnl_success ? tailed : NULL;
    }
    if (joined != dnnl_success && (joined != dnnl_unimplemented || !w.norm))
        return joined == dnnl_unimplemented ? decline("no step beside it can join it") : joined;
    TRY(configure(p, &w, &v));
    const int last = position + (joined == dnnl_success ? following : 0);
    if (w.norm && !only_feeds(p, &w, &v, last))
        return decline("the step before is no small norm that only it reads");
    TRY(plan_work(p, &w, &v));
    if (w.norm)
        plan_spare_buffer(p, epilogue_output(&w.norm->epilogue)->slot);
    if (w.second)
        plan_spare_buffer(p, gated->spared_slot);
    *taken = last + 1;
    return dnnl_success;
}

#define PRODUCTS (1 << STEP_CONTRACT | 1 << STEP_QUANTIZED_CONTRACT)
const fuser gpu_fused_gemv = {
    {PRODUCTS | 1 << STEP_REDUCE, PRODUCTS | 1 << STEP_MAP}, "gemv", plan_fused};
const implementation gpu_gemv = {STEP_CONTRACT, "gemv", plan_gemv};
const implementation gpu_quantized_gemv = {STEP_QUANTIZED_CONTRACT, "gemv", plan_gemv};
