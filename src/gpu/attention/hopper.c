/* Attention on Hopper, by TMA and wgmma. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/attention/work_tiles.h"
#include "gpu/contract/mma.h"
#include "gpu/contract/split_f32.h"
#include "kernel_sources.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_STAGES = 4, BARRIER_BYTES = 256, FEWEST_QUERIES = 33, MOST_OFFERS = 4 };

typedef struct {
    work_shape shape;
    bool splits_f32;
    int row_stages, stages, shared_bytes;
    double cycles;
} config;

static const struct {
    int tile_m, tile_n;
} tiles[] = {{128, 160}, {128, 128}, {128, 96}, {128, 80}, {128, 64}, {192, 128},
             {192, 64},  {256, 64},  {128, 32}, {64, 128}, {64, 64}};

/* A consumer's registers after setmaxnreg. */
static int consumer_registers(const work_shape *shape)
{
    return shape->tile_m <= 128 ? 240 : shape->tile_m == 192 ? 160 : 112;
}

/* `dims` are the view's. An axis of one element still needs a stride that is valid. */
static void pass_map(builder *b, const char *name, const view *v, const int64_t *dims, int elements,
                     int lines)
{
    const int size = dtype_size(v->type);
    tensor_map_request map = {.element_size = size,
                              .rank = ATTENTION_RANK,
                              .steps = {1, 1, 1, 1},
                              .swizzle_bytes = lines > 1 ? 128 : 0,
                              .box = {elements, lines, 1, 1}};
    for (int i = 0; i < ATTENTION_RANK; i++) {
        map.dims[i] = dims[ATTENTION_RANK - 1 - i];
        map.strides[i] = map.dims[i] > 1 ? v->strides[ATTENTION_RANK - 1 - i] * size : 16;
    }
    char member[32];
    snprintf(member, sizeof member, "%s_map", name);
    pass_tensor_map(b, member, v, &map);
}

/* `parts` is null, or has those of the queries, the keys and the values. */
static void pass_maps(builder *b, const step *s, const work_shape *shape, const view *parts)
{
    const attention_step *a = &s->attention;
    pass_operand operands[4];
    const int count = pass_operands(shape->pass, operands);
    for (const pass_operand *o = operands; o < operands + count; o++) {
        int64_t dims[ATTENTION_RANK];
        attention_dims(a, o->view, dims);
        if (parts)
            dims[3] = (int64_t)F32_PARTS * padded_head(a, 64);
        pass_map(b, o->name, &(parts ? parts : s->epilogue.views)[o->view], dims, 64,
                 o->name[0] == 'r' ? shape->tile_m : shape->tile_n);
    }
    if (shape->pass == PASS_KEY_GRADIENT)
        pass_map(b, "statistics", &s->epilogue.views[ATTENTION_STATISTICS],
                 (const int64_t[]){a->batches, a->heads, 1, 2 * a->queries}, 2 * shape->tile_n, 1);
}

static status plan_pass(planner *p, const step *s, const void *choice)
{
    const config *c = choice;
    const int head = padded_head(&s->attention, 64);
    view parts[ATTENTION_VALUES + 1];
    for (attention_view i = ATTENTION_QUERIES; i <= ATTENTION_VALUES && c->splits_f32; i++) {
        operand_lines o = {s->epilogue.views[i], .rank = ATTENTION_RANK, .k_axis = 3};
        attention_dims(&s->attention, i, o.dims);
        TRY(plan_split_f32(p, &o, head, &parts[i]));
    }
    builder b;
    builder_init(&b, p, s);
    add_attention(&b, s, &c->shape);
    define(&b, "WARP_N", c->shape.tile_n);
    define(&b, "ROW_STAGES", c->row_stages);
    define(&b, "STAGES", c->stages);
    define(&b, "SHARED_BYTES", c->shared_bytes);
    define(&b, "CONSUMER_REGISTERS", consumer_registers(&c->shape));
    define(&b, "PRODUCER_REGISTERS", c->shape.tile_m == 128 ? 24 : 32);
    pass_maps(&b, s, &c->shape, c->splits_f32 ? parts : NULL);
    include(&b, source_split_f32_cu);
    include_rows(&b, s, &c->shape, head, head);
    include(&b, source_hopper_cu);
    const dtype type = c->splits_f32 ? dnnl_bf16 : s->epilogue.views[ATTENTION_QUERIES].type;
    print_wgmma(&b, (wgmma_form){c->shape.tile_n, type, type});
    print_wgmma(&b,
                (wgmma_form){head, type, type, .b_is_transposed = true, .a_is_in_registers = true});
    include(&b, source_hopper_attention_cu);
    if (c->splits_f32)
        include(&b, source_hopper_split_attention_cu);
    /* Several consumers take their registers from a whole warpgroup. */
    const int producer_size = c->shape.tile_m > 64 ? 128 : WARP_SIZE;
    return builder_finish(
        &b, "hopper_attention",
        (launch_shape){{c->shape.groups}, {2 * c->shape.tile_m + producer_size}, c->shared_bytes});
}

/* Divides shared memory between the rows and the pipelines. False if the tile does not fit. */
static bool fit(const attention_step *a, const device_info *device, config *c)
{
    const work_shape *shape = &c->shape;
    const int head = padded_head(a, 64), room = device->dynamic_local_memory - BARRIER_BYTES;
    const bool of_keys = shape->pass == PASS_KEY_GRADIENT;
    const int line_bytes = 2 * head * (c->splits_f32 ? F32_PARTS : 1);
    const int row_bytes = shape->tile_m * line_bytes * (1 + a->is_backward);
    const int stage_bytes = shape->tile_n * (2 * line_bytes + 8 * of_keys);
    c->row_stages = 2 * row_bytes + (2 + a->is_backward) * stage_bytes <= room ? 2 : 1;
    c->stages = (int)min64((room - c->row_stages * row_bytes) / stage_bytes, MOST_STAGES);
    c->shared_bytes = c->row_stages * row_bytes + c->stages * stage_bytes + BARRIER_BYTES;
    c->shape.groups = (int)min64(count_work_tiles(a, shape), device->compute_units);
    const int registers = a->is_backward ? shape->tile_n + head / 2 * (1 + of_keys)
                          : c->splits_f32
                              ? shape->tile_n * 3 / 4 + head / 2 * (1 + shape->tile_n / 32)
                              : shape->tile_n * 3 / 4 + head / 2;
    return c->stages >= 2 && registers + 30 <= consumer_registers(shape);
}

/* A score costs the tensor cores head / 1024 cycles, plus the share of its softmax that is not
 * overlapped. The constants rank the tiles as an H100 did, within a few percent. */
static double predict(const attention_step *a, const config *c)
{
    const work_shape *shape = &c->shape;
    const int head = padded_head(a, 64);
    const double softmax = shape->tile_m == 64                  ? 0.08
                           : shape->tile_m == 128 && head == 64 ? 0.04
                                                                : 0.025;
    const double per_score = head / 1024.0 * (c->splits_f32 ? PART_PRODUCTS : 1) + softmax;
    const double per_step = shape->tile_m * shape->tile_n * per_score + 250;
    const double per_work_tile = shape->tile_m * head / 20.0 + (c->row_stages == 1 ? 1000 : 0);
    return (double)ceil_div(count_work_tiles(a, shape), shape->groups) *
           (count_steps(a, shape) * per_step + per_work_tile);
}

static int compare_cycles(const void *x, const void *y)
{
    const config *a = x, *b = y;
    return (a->cycles > b->cycles) - (a->cycles < b->cycles);
}

static bool is_f32(const step *s)
{
    return s->epilogue.views[ATTENTION_QUERIES].type == dnnl_f32;
}

static status offer_forward(planner *p, const step *s)
{
    config ranking[COUNT(tiles)];
    int count = 0;
    for (int i = 0; i < COUNT(tiles); i++) {
        config c = {{PASS_FORWARD, tiles[i].tile_m, tiles[i].tile_n, .is_packed = true}, is_f32(s)};
        const bool suits =
            c.splits_f32 ? tiles[i].tile_m > 64 && tiles[i].tile_n <= 64 : tiles[i].tile_n >= 64;
        if (suits && fit(&s->attention, p->target.device, &c)) {
            c.cycles = predict(&s->attention, &c);
            ranking[count++] = c;
        }
    }
    qsort(ranking, count, sizeof *ranking, compare_cycles);
    for (const config *c = ranking; c < ranking + min64(count, MOST_OFFERS); c++)
        if (plan_offer(p, "%dx%d_s%d", c->shape.tile_m, c->shape.tile_n, c->stages))
            return plan_packed(p, s, plan_pass, c);
    return count ? passed_over() : decline("the heads do not fit in shared memory");
}

static status plan_backward(planner *p, const step *s, const void *choice)
{
    const config *passes = choice;
    TRY(plan_pass(p, s, &passes[0]));
    return plan_pass(p, s, &passes[1]);
}

static status offer_backward(planner *p, const step *s)
{
    if (padded_head(&s->attention, 64) > 128)
        return decline("two gradients of more than 128 elements do not fit in registers");
    for (int widest = 128; widest >= 64; widest /= 2) {
        config passes[] = {{{PASS_QUERY_GRADIENT, 128, widest, .is_packed = true}},
                           {{PASS_KEY_GRADIENT, 128, widest, .is_packed = true}}};
        for (config *c = passes; c < passes + 2; c++)
            while (!fit(&s->attention, p->target.device, c))
                c->shape.tile_n /= 2;
        if (plan_offer(p, "128x%d_128x%d", passes[0].shape.tile_n, passes[1].shape.tile_n))
            return plan_packed(p, s, plan_backward, passes);
    }
    return passed_over();
}

static status plan_hopper(planner *p, const step *s)
{
    const attention_step *a = &s->attention;
    const work_shape smallest = {PASS_FORWARD, 128, 128};
    if (!p->target.device->has_tensor_maps)
        return decline("the device is not a Hopper under CUDA");
    if (s->epilogue.views[ATTENTION_KEPT].type)
        return decline("it has dropout");
    if (!is_f32(s) || a->is_backward)
        TRY(check_16_bits(s));
    if (a->batches * a->heads * ceil_div(max64(a->queries, a->keys), 128) > INT32_MAX / 2)
        return decline("the batch is too large for a tensor map");
    if (a->is_backward)
        return offer_backward(p, s);
    if (a->queries < FEWEST_QUERIES || choose_splits(p, s, smallest, 1) > (is_f32(s) ? 8 : 3))
        return decline("%" PRId64 " queries to a head leave the device idle", a->queries);
    return offer_forward(p, s);
}

const implementation gpu_hopper_attention = {STEP_ATTENTION, "hopper_attention", plan_hopper};
