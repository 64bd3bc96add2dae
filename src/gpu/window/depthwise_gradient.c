/* Each image's part of the gradient of a depthwise convolution's weights. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/window/depthwise.h"
#include "kernel_sources.h"
#include "plan/split_k.h"

#include <math.h>

enum { RESIDENT_GROUPS = 3 };

static int64_t count_channel_blocks(const depthwise *d, const depthwise_config *c)
{
    return ceil_div(d->step.epilogue.dims[CHANNEL_AXIS], (int64_t)c->packs * c->channels);
}

static int64_t count_tiles_per_slice(const depthwise *d, const depthwise_config *c)
{
    return ceil_div(count_depthwise_tiles(d, c), c->slices);
}

static double predict_groups(const depthwise *d, const device_info *device,
                             const depthwise_config *c)
{
    enum {
        PER_SUM = 5,
        START = 200,
        ADDING_SLICES = 2000,
        PARTIAL_SUMS_PER_CYCLE = 250,
        FULL_LINE_BYTES = 128
    };
    const int64_t *dims = d->step.epilogue.dims;
    const int64_t turns = ceil_div(count_tiles_per_slice(d, c), DEPTHWISE_GROUP_SIZE / c->packs);
    if (turns * c->tile[0] * c->tile[1] > LONGEST_F32_SUM / 2)
        return INFINITY;
    const int64_t groups = dims[IMAGE_AXIS] * c->slices * count_channel_blocks(d, c);
    const double line_bytes = c->packs * c->channels * dtype_size(d->step.window.source.type);
    const double instructions = START +
                                (double)turns * count_tile_instructions(d, c) *
                                    (1 + 0.1 * fmax(1, FULL_LINE_BYTES / line_bytes)) +
                                (double)(dims[1] * dims[2] * c->channels * PER_SUM);
    return instructions * hypot((double)ceil_div(groups, device->compute_units), RESIDENT_GROUPS) +
           (c->slices > 1 ? ADDING_SLICES + (double)product(dims, DEPTHWISE_RANK) * c->slices /
                                                PARTIAL_SUMS_PER_CYCLE
                          : 0);
}

static void predict(const depthwise *d, const device_info *device, depthwise_config *best)
{
    enum { MOST_VALUES = 128, FEWEST_PACKS = 4 };
    const int64_t *dims = d->step.epilogue.dims;
    depthwise_config c = *best;
    best->cycles = INFINITY;
    if ((dims[1] * dims[2] + (int64_t)c.tile[0] * c.tile[1] + count_reach(d, 1, c.tile[1])) *
                c.channels >
            MOST_VALUES ||
        DEPTHWISE_GROUP_SIZE * dims[2] * c.channels * (int64_t)sizeof(float) >
            device->local_memory / 2)
        return;
    for (c.packs = DEPTHWISE_GROUP_SIZE; c.packs >= FEWEST_PACKS; c.packs /= 2)
        for (c.slices = 1; c.slices <= min64(count_depthwise_tiles(d, &c), 1 << 20);
             c.slices += 1 + c.slices / 4) {
            c.cycles = predict_groups(d, device, &c);
            *best = c.cycles < best->cycles ? c : *best;
        }
}

/* `e` has each slice of each image as an image of its own. */
static status plan_slices(planner *p, const depthwise *d, const depthwise_config *c,
                          const epilogue *e)
{
    COPY_STEP(s, &d->step);
    epilogue_copy(&s->epilogue, e);
    builder b;
    builder_init(&b, p, s);
    define(&b, "PACKS", c->packs);
    define(&b, "RESIDENT_GROUPS", RESIDENT_GROUPS);
    pass_divisor(&b, "channel_blocks", count_channel_blocks(d, c));
    pass_divisor(&b, "slices", c->slices);
    pass_index(&b, "tiles_per_slice", count_tiles_per_slice(d, c));
    pass_indices(&b, "positions", (int64_t[]){d->axes[0].positions, d->axes[1].positions}, 2);
    print_epilogue(&b, e, &(epilogue_style){CHANNEL_AXIS, 1});
    include(&b, source_finish_cl);
    pass_depthwise(&b, d, c);
    include(&b, source_depthwise_gradient_cl);
    return builder_finish(
        &b, "depthwise_gradient",
        (launch_shape){{e->dims[IMAGE_AXIS] * count_channel_blocks(d, c)}, {DEPTHWISE_GROUP_SIZE}});
}

static status plan_config(planner *p, const depthwise *d, const depthwise_config *c)
{
    const epilogue *whole = &d->step.epilogue;
    if (c->slices == 1)
        return plan_slices(p, d, c, whole);
    NEW(epilogue, e);
    e->rank = DEPTHWISE_RANK;
    for (int axis = 0; axis < e->rank; axis++)
        e->dims[axis] = whole->dims[axis] * (axis == IMAGE_AXIS ? c->slices : 1);
    view partial = plan_scratch(p, dnnl_f32, product(e->dims, e->rank));
    view_lay_out(&partial, e->dims, e->rank);
    ir_store(&e->program, epilogue_add_view(e, &partial), ir_input(&e->program, 0));
    TRY(plan_slices(p, d, c, e));
    partial.strides[DEPTHWISE_RANK] = partial.strides[IMAGE_AXIS];
    partial.strides[IMAGE_AXIS] *= c->slices;
    return plan_sum_of_slices(p, whole, partial, c->slices);
}

static status plan_gradient(planner *p, const step *s)
{
    NEW(depthwise, d);
    TRY(describe_depthwise(p, s, true, d));
    if (step_has_f64(s))
        return decline("the step computes in f64");
    depthwise_config ranking[DEPTHWISE_CHOICES];
    const int count = rank_depthwise(d, p->target.device, predict, ranking);
    for (const depthwise_config *c = ranking; c < ranking + count; c++)
        if (plan_offer(p, "%dx%dx%d_c%d_p%d", c->tile[0], c->tile[1], c->channels, c->packs,
                       c->slices))
            return plan_config(p, d, c);
    return decline("no tile is left that fits in registers");
}

const implementation gpu_depthwise_gradient = {STEP_WINDOW, "depthwise_gradient", plan_gradient};
