/* Attention on any device, in f32 arithmetic. */
#include "gpu/implementations.h"

#include "gpu/attention/work_tiles.h"
#include "kernel_sources.h"

/* Of the square of items. On a processor each barrier is a loop over them. */
static int choose_side(const device_info *device)
{
    return device->max_group_size < 64                      ? 2
           : device->is_cpu || device->max_group_size < 256 ? 8
                                                            : 16;
}

static status plan_pass(planner *p, const step *s, const void *choice)
{
    const work_shape *shape = choice;
    const int side = choose_side(p->target.device);
    builder b;
    builder_init(&b, p, s);
    add_attention(&b, s, shape);
    define(&b, "SIDE", side);
    define(&b, "HEAD", padded_head(&s->attention, 16));
    include_recomputation(&b, shape, 1, padded_head(&s->attention, 16) / side, side);
    include(&b, source_fma_attention_cl);
    return builder_finish(&b, "fma_attention",
                          (launch_shape){{count_work_tiles(&s->attention, shape)}, {side * side}});
}

static status plan_fma(planner *p, const step *s)
{
    const attention_step *a = &s->attention;
    const device_info *device = p->target.device;
    const int side = choose_side(device);
    work_shape shape = {PASS_FORWARD, 4 * side, 4 * side, true};
    if (a->is_backward && padded_head(a, 16) > 4 * side)
        shape.tile_m = 2 * side;
    if (device->is_cpu || (!a->is_backward && count_rows(a, &shape) <= side))
        shape.tile_m = side;
    shape.splits = choose_splits(p, s, shape, 4);
    if (!plan_offer(p, "%dx%d_p%d", shape.tile_m, shape.tile_n, shape.splits))
        return passed_over();
    if (!a->is_backward)
        return plan_split_kv(p, s, shape.splits, plan_pass, &shape);
    for (shape.pass = PASS_QUERY_GRADIENT; shape.pass <= PASS_KEY_GRADIENT; shape.pass++)
        TRY(plan_pass(p, s, &shape));
    return dnnl_success;
}

const implementation gpu_fma_attention = {STEP_ATTENTION, "fma_attention", plan_fma};
