/* Depthwise convolutions with their channels last, and the gradients of their sources. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/window/depthwise.h"
#include "kernel_sources.h"

#include <math.h>

static int64_t count_items(const depthwise *d, const depthwise_config *c)
{
    const int64_t *dims = d->step.epilogue.dims;
    return dims[IMAGE_AXIS] * count_depthwise_tiles(d, c) * (dims[CHANNEL_AXIS] / c->channels);
}

double count_depthwise_instructions(const depthwise *d, const depthwise_config *c)
{
    enum { START = 100, PER_WEIGHT = 2 };
    const double taps = (double)count_taps(d->step.window.spatial, 2);
    return START + count_tile_instructions(d, c) + taps * (PER_WEIGHT + c->channels);
}

void predict_depthwise(const depthwise *d, const device_info *device, depthwise_config *c)
{
    enum { MOST_VALUES = 112, LANES = 128, LEAST_WARPS = 4 };
    const sliding_axis *h = &d->axes[0].window, *w = &d->axes[1].window;
    const int64_t live_taps = min64(h->taps, (c->tile[0] - 1) * h->stride + 1) * w->taps;
    const int64_t values =
        ((int64_t)c->tile[0] * c->tile[1] + live_taps + count_reach(d, 1, c->tile[1])) *
        c->channels * (step_has_f64(&d->step) ? 2 : 1);
    const double warps = (double)count_items(d, c) / device->compute_units / LANES;
    c->cycles = values > MOST_VALUES
                    ? INFINITY
                    : count_depthwise_instructions(d, c) * hypot(warps, LEAST_WARPS);
}

int count_resident_groups(const depthwise *d)
{
    return count_taps(d->step.window.spatial, 2) <= 9 ? 4 : 3;
}

void include_depthwise(builder *b, const depthwise *d, const depthwise_config *c)
{
    print_epilogue(b, &d->step.epilogue,
                   &(epilogue_style){CHANNEL_AXIS, c->channels, largest_integer_sum(&d->step) > 0});
    pass_depthwise(b, d, c);
    include(b, source_depthwise_cl);
}

static status plan_depthwise(planner *p, const step *original)
{
    NEW(depthwise, d);
    TRY(describe_depthwise(p, original, false, d));
    depthwise_config ranking[DEPTHWISE_CHOICES];
    const int count = rank_depthwise(d, p->target.device, predict_depthwise, ranking);
    const depthwise_config *c = ranking;
    while (c < ranking + count && !plan_offer(p, "%dx%dx%d", c->tile[0], c->tile[1], c->channels))
        c++;
    if (c == ranking + count)
        return decline("no tile is left that fits in registers");

    const step *s = &d->step;
    builder b;
    builder_init(&b, p, s);
    define(&b, "RESIDENT_GROUPS", count_resident_groups(d));
    pass_index(&b, "items", count_items(d, c));
    pass_order(&b);
    include_depthwise(&b, d, c);
    return builder_finish(&b, "depthwise",
                          (launch_shape){{ceil_div(count_items(d, c), DEPTHWISE_GROUP_SIZE)},
                                         {DEPTHWISE_GROUP_SIZE}});
}

const implementation gpu_depthwise = {STEP_WINDOW, "depthwise", plan_depthwise};
