/* A network's first convolution on Hopper, and the max pooling after it. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/codegen/print_epilogue.h"
#include "gpu/contract/mma.h"
#include "gpu/contract/repack.h"
#include "gpu/contract/tiling.h"
#include "kernel_sources.h"

enum { IMAGE_AXIS, H_AXIS, W_AXIS, CHANNEL_AXIS, RANK };
enum { GROUP_SIZE = 128, RESIDENT_GROUPS = 2, TILE_COLUMNS = 64, WIDEST_TILE = 120 };
enum { MOST_CHANNELS = 4, MOST_TAPS = 7, LINES = 16 };
enum { SHARED_BYTES = (2 * LINES + 1) * GROUP_SIZE * 16 };

static bool stores_pairs(const planner *p, const epilogue *e)
{
    const view *output = epilogue_output(e);
    return e->rank == RANK && e->dims[CHANNEL_AXIS] % 2 == 0 &&
           moves_as_vector(p, output, e->dims, RANK, CHANNEL_AXIS, 2) &&
           view_reach(output, e->dims, RANK) <= INT32_MAX / 2;
}

static status check_stem(const planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    const epilogue *e = &s->epilogue;
    if (!p->target.device->has_tensor_maps)
        return decline("the device is not a Hopper under CUDA");
    TRY(check_tensor_core_work(s));
    if (c->batch_rank > 0 || c->spatial_rank != 2 || c->k > MOST_CHANNELS ||
        (dtype_size(c->a.type) != 2 && !dtype_is_byte(c->a.type)))
        return decline("it is no 2D convolution of up to %d channels of bytes or 16 bits",
                       MOST_CHANNELS);
    for (const sliding_axis *axis = c->spatial; axis < c->spatial + 2; axis++)
        if (axis->taps < 2 || axis->taps > MOST_TAPS || axis->stride != 2 || axis->dilation != 1)
            return decline("it does not have 2 to %d neighbouring taps and strides of 2",
                           MOST_TAPS);
    const dtype type = epilogue_output(e)->type;
    if (ir_count_writes(&e->program) != 1 || !has_only_column_operands(e) || !stores_pairs(p, e) ||
        (dtype_size(type) != 2 && !dtype_is_byte(type)))
        return decline("its epilogue is not by channel, to one narrow result with channels last");
    return dnnl_success;
}

/* Each strip starts anew, with the weights and with rows that the one above has too. */
static int64_t choose_strip_rows(const device_info *device, int64_t rows, int64_t tiles)
{
    enum { STARTING_ROWS = 3, MOST_STRIPS = 256 };
    int64_t best = rows, least = INT64_MAX;
    for (int64_t strips = 1; strips <= min64(rows, MOST_STRIPS); strips++) {
        const int64_t height = ceil_div(rows, strips);
        const int64_t waves = ceil_div(tiles * ceil_div(rows, height),
                                       (int64_t)RESIDENT_GROUPS * device->compute_units);
        best = waves * (height + STARTING_ROWS) < least ? height : best;
        least = min64(least, waves * (height + STARTING_ROWS));
    }
    return best;
}

static void pass_output(builder *b, const step *pooling, const epilogue *last)
{
    const sliding_axis *axes = pooling ? pooling->window.spatial : (const sliding_axis[2]){0};
    const view *output = epilogue_output(last);
    define(b, "POOL_TAPS_H", axes[0].taps);
    define(b, "POOL_TAPS_W", axes[1].taps);
    pass_constants(b, "pool_paddings", (int64_t[]){axes[0].padding, axes[1].padding}, 2);
    pass_indices(b, "output_extents", last->dims + H_AXIS, 2);
    pass_view(b, "output", output, RANK - 1, 1);
    text_print(&b->defines, "#define MAXIMUM \"max.%s\"\n#define LOWEST 0x%su\n",
               output->type == dnnl_f16    ? "NaN.f16x2"
               : output->type == dnnl_bf16 ? "NaN.bf16x2"
                                           : "s16x2",
               output->type == dnnl_f16    ? "fc00fc00"
               : output->type == dnnl_bf16 ? "ff80ff80"
                                           : "80008000");
}

/* `pooling` may be null. */
static status plan_kernel_of(planner *p, const step *s, const step *pooling)
{
    const contract_step *c = &s->contract;
    const epilogue *e = &s->epilogue, *last = pooling ? &pooling->epilogue : e;
    const int64_t stride = pooling ? 2 : 1, taps = pooling ? pooling->window.spatial[1].taps : 1;
    const int64_t across = ceil_div(last->dims[W_AXIS], (WIDEST_TILE - taps) / stride + 1);
    const int tile_w = (int)round_up((ceil_div(last->dims[W_AXIS], across) - 1) * stride + taps, 8);
    const int64_t column_tiles = ceil_div(e->dims[CHANNEL_AXIS], TILE_COLUMNS);
    const int64_t tiles = e->dims[IMAGE_AXIS] * across * column_tiles;
    const int64_t strip_rows = choose_strip_rows(p->target.device, last->dims[H_AXIS], tiles);
    const int64_t strips = ceil_div(last->dims[H_AXIS], strip_rows);
    const dtype type = dtype_is_byte(c->a.type) ? dnnl_f16 : c->a.type;

    builder b;
    builder_init(&b, p, s);
    define(&b, "TILE_W", tile_w);
    define(&b, "TILE_OUTPUTS", (tile_w - taps) / stride + 1);
    define(&b, "TAPS_H", c->spatial[0].taps);
    define(&b, "TAPS_W", c->spatial[1].taps);
    define(&b, "CHANNELS", c->k);
    define(&b, "LINES", LINES);
    define(&b, "B_IS_CONSTANT", is_slot_constant(p, c->b.slot));
    define(&b, "RESIDENT_GROUPS", RESIDENT_GROUPS);
    define(&b, "SHARED_BYTES", SHARED_BYTES);
    pass_view(&b, "a", &c->a, RANK, 1);
    pass_view(&b, "b", &c->b, RANK, 1);
    pass_window(&b, c);
    pass_divisor(&b, "column_tiles", column_tiles);
    pass_divisor(&b, "tiles_across", across);
    pass_divisor(&b, "strips", strips);
    pass_index(&b, "strip_rows", strip_rows);
    pass_order(&b);
    pass_output(&b, pooling, last);
    name_view(&b, "result", (int)(epilogue_output(e) - e->views));
    print_epilogue(&b, e, &(epilogue_style){CHANNEL_AXIS, 2});
    include(&b, source_hopper_cu);
    print_wgmma(&b, (wgmma_form){tile_w, type, type, .a_is_in_registers = true});
    include(&b, source_hopper_stem_cu);
    return builder_finish(&b, "hopper_stem",
                          (launch_shape){{tiles * strips}, {GROUP_SIZE}, SHARED_BYTES});
}

static status plan_stem(planner *p, const step *s)
{
    TRY(check_stem(p, s));
    return plan_offer(p, "strips") ? plan_kernel_of(p, s, NULL) : passed_over();
}

/* Whether it only takes the maxima of small windows of all that `s` stores. */
static bool is_plain_pooling(const planner *p, const step *s, const step *pooling)
{
    const window_step *w = &pooling->window;
    const epilogue *e = &pooling->epilogue;
    const view *stored = epilogue_output(&s->epilogue);
    if (w->op != WINDOW_MAX || w->spatial_rank != 2 || e->program.node_count != 2 ||
        !ir_has(&e->program, IR_INPUT, 0) || epilogue_output(e)->type != stored->type ||
        !views_are_equal(&w->source, stored, RANK) || !stores_pairs(p, e) ||
        e->dims[IMAGE_AXIS] != s->epilogue.dims[IMAGE_AXIS] ||
        e->dims[CHANNEL_AXIS] != s->epilogue.dims[CHANNEL_AXIS])
        return false;
    for (int i = 0; i < 2; i++) {
        const sliding_axis *axis = &w->spatial[i];
        if (axis->extent != s->epilogue.dims[H_AXIS + i] || axis->taps < 2 || axis->taps > 3 ||
            axis->dilation != 1 || axis->stride != 2 || axis->padding < 0 ||
            axis->padding >= axis->taps ||
            (e->dims[H_AXIS + i] - 1) * axis->stride - axis->padding >= axis->extent)
            return false;
    }
    return true;
}

static status plan_pooled(planner *p, const step *const *steps, int count, int *taken)
{
    (void)count;
    TRY(check_stem(p, steps[0]));
    const int slot = epilogue_output(&steps[0]->epilogue)->slot;
    if (!is_private_to(p, slot, 0, 1) || !is_plain_pooling(p, steps[0], steps[1]))
        return decline("more than a max pooling takes its result");
    TRY(plan_kernel_of(p, steps[0], steps[1]));
    plan_spare_buffer(p, slot);
    *taken = 2;
    return dnnl_success;
}

const fuser gpu_hopper_pooled_stem = {
    {1 << STEP_CONTRACT, 1 << STEP_WINDOW}, "hopper_stem", plan_pooled};
const implementation gpu_hopper_stem = {STEP_CONTRACT, "hopper_stem", plan_stem};
