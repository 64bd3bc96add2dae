#include "gpu/window/depthwise.h"

#include "core/integers.h"
#include "kernel_sources.h"

#include <math.h>
#include <string.h>

enum { MOST_TAPS = 81, LONGEST_STEP = 4, WIDEST_SPACING = 1024 };

static void insert_height(step *s)
{
    window_step *w = &s->window;
    epilogue_insert_axis(&s->epilogue, 1);
    for (int axis = CHANNEL_AXIS; axis > 0; axis--) {
        w->source.strides[axis] = axis > 1 ? w->source.strides[axis - 1] : 0;
        w->weights.strides[axis] = axis > 1 ? w->weights.strides[axis - 1] : 0;
    }
    w->spatial[w->spatial_rank++] = w->spatial[0];
    w->spatial[0] = (sliding_axis){1, 1, 1, 1, 0};
}

/* Between the positions of a tile. */
static int64_t spacing_of(const sliding_axis *a)
{
    return max64(a->dilation / gcd64(a->stride, a->dilation), 1);
}

/* How many elements of a tile's reach lie between its positions. */
static int64_t step_of(const sliding_axis *a)
{
    return a->stride / gcd64(a->stride, a->dilation);
}

status describe_depthwise(const planner *p, const step *s, bool is_gradient, depthwise *out)
{
    const window_step *w = &out->step.window;
    step_copy(&out->step, s);
    out->is_gradient = is_gradient;
    if (w->op != WINDOW_WEIGHTED_SUM || w->spatial_rank > 2 ||
        (w->weights.strides[IMAGE_AXIS] != 0) != is_gradient)
        return decline("this is no such step of a depthwise convolution in 1D or 2D");
    if (w->spatial_rank == 1)
        insert_height(&out->step);
    if (w->source.strides[CHANNEL_AXIS] != 1 || largest_integer_sum(s) > INT32_MAX)
        return decline("the channels are not last, or the sums need 64 bits");
    if (p->target.device->max_group_size < DEPTHWISE_GROUP_SIZE)
        return decline("work-groups are limited to %d items", p->target.device->max_group_size);
    for (int i = 0; i < 2; i++) {
        const sliding_axis a = w->spatial[i];
        const int64_t outputs = out->step.epilogue.dims[1 + i];
        out->axes[i] =
            is_gradient
                ? (depthwise_axis){{a.extent, outputs, a.dilation, a.stride, a.padding}, a.taps}
                : (depthwise_axis){a, outputs};
        if (step_of(&out->axes[i].window) > LONGEST_STEP ||
            max64(a.stride, a.dilation) > WIDEST_SPACING || out->axes[i].window.taps > MOST_TAPS ||
            (w->is_transposed && a.stride > 1 && a.dilation > 1))
            return decline("the windows along axis %d are too long or too far apart", i);
    }
    if (out->axes[0].window.taps * out->axes[1].window.taps > MOST_TAPS)
        return decline("there are more than %d taps", MOST_TAPS);
    return dnnl_success;
}

static int64_t count_tiles_along(const depthwise_axis *a, int tile)
{
    const int64_t spacing = spacing_of(&a->window);
    return min64(spacing, a->positions) * ceil_div(a->positions, spacing * tile);
}

int64_t count_depthwise_tiles(const depthwise *d, const depthwise_config *c)
{
    return count_tiles_along(&d->axes[0], c->tile[0]) * count_tiles_along(&d->axes[1], c->tile[1]);
}

int64_t count_reach(const depthwise *d, int axis, int positions)
{
    const sliding_axis *a = &d->axes[axis].window;
    return d->step.window.is_transposed ? ceil_div(positions + a->taps - 1, a->stride)
                                        : (positions - 1) * min64(step_of(a), a->taps) + a->taps;
}

double count_tile_instructions(const depthwise *d, const depthwise_config *c)
{
    enum { PER_LOAD = 4 }; /* with its address and its bounds */
    const int positions = c->tile[0] * c->tile[1];
    const bool loads_words = c->channels * dtype_size(d->step.window.source.type) >= 4;
    /* Neighbouring items share more of what they load if their tiles are narrow. */
    const double per_load =
        (PER_LOAD + c->channels) * (loads_words ? 1 : 1.5) * (1 + 0.04 * c->tile[1]);
    double products = c->channels * positions;
    for (int i = 0; i < 2; i++)
        products *= (double)d->axes[i].window.taps /
                    (d->step.window.is_transposed ? (double)d->axes[i].window.stride : 1);
    return products +
           (double)(count_reach(d, 0, c->tile[0]) * count_reach(d, 1, c->tile[1]) + positions) *
               per_load;
}

static bool suits(const depthwise *d, int axis, int tile)
{
    const depthwise_axis *a = &d->axes[axis];
    if (d->step.window.is_transposed && tile % a->window.stride != 0)
        return false;
    return tile < 2 * a->positions || tile <= a->window.stride;
}

int rank_depthwise(const depthwise *d, const device_info *device, depthwise_model *predict,
                   depthwise_config best[DEPTHWISE_CHOICES])
{
    static const int heights[] = {1, 2, 3, 4, 7}, widths[] = {1, 2, 3, 4, 6, 7, 8};
    const int widest = (int)min64(BUFFER_ALIGNMENT / dtype_size(d->step.window.source.type), 8);
    int count = 0;
    for (int i = 0; i < COUNT(heights) * COUNT(widths); i++)
        for (int channels = 1; channels <= widest; channels *= 2) {
            depthwise_config c = {
                0, {heights[i / COUNT(widths)], widths[i % COUNT(widths)]}, channels};
            if (!suits(d, 0, c.tile[0]) || !suits(d, 1, c.tile[1]) ||
                d->step.epilogue.dims[CHANNEL_AXIS] % channels != 0)
                continue;
            predict(d, device, &c);
            int at = count;
            while (at > 0 && best[at - 1].cycles > c.cycles)
                at--;
            if (at == DEPTHWISE_CHOICES || !isfinite(c.cycles))
                continue;
            count += count < DEPTHWISE_CHOICES;
            memmove(best + at + 1, best + at, (count - 1 - at) * sizeof c);
            best[at] = c;
        }
    return count;
}

static void pass_operand(builder *b, const char *name, const view *v, const int64_t *dims,
                         int channels)
{
    pass_view(b, name, v, DEPTHWISE_RANK, channels);
    text_print(&b->defines, "#define %s_is_vector %d\n", name,
               moves_as_vector(b->planner, v, dims, DEPTHWISE_RANK, CHANNEL_AXIS, channels));
}

void pass_depthwise(builder *b, const depthwise *d, const depthwise_config *c)
{
    const window_step *w = &d->step.window;
    int64_t tiles[2], spacings[2], pitches[2], starts[2], phase_steps[2], block_steps[2],
        extents[2];
    for (int i = 0; i < 2; i++) {
        const sliding_axis *a = &d->axes[i].window;
        const int64_t shift = (a->padding % a->stride + a->stride) % a->stride;
        define(b, i ? "TILE_W" : "TILE_H", c->tile[i]);
        define(b, i ? "TAPS_W" : "TAPS_H", a->taps);
        define(b, i ? "STEP_W" : "STEP_H", step_of(a));
        define(b, i ? "SHIFT_W" : "SHIFT_H", w->is_transposed ? shift : 0);
        tiles[i] = count_tiles_along(&d->axes[i], c->tile[i]);
        spacings[i] = spacing_of(a);
        pitches[i] = a->dilation;
        extents[i] = a->extent;
        starts[i] = w->is_transposed
                        ? (a->padding - shift) / a->stride - (a->taps - 1) / a->stride * a->dilation
                        : -a->padding;
        phase_steps[i] = a->stride;
        block_steps[i] = w->is_transposed ? c->tile[i] * spacings[i] / a->stride
                                          : c->tile[i] * spacings[i] * a->stride;
    }
    define(b, "CHANNELS", c->channels);
    define(b, "TRANSPOSED", w->is_transposed);
    define(b, "GRADIENT", d->is_gradient);
    define(b, "IS_DILATED", pitches[0] > 1 || pitches[1] > 1);
    pass_divisors(b, "tiles", tiles, 2);
    pass_divisors(b, "spacings", spacings, 2);
    pass_indices(b, "pitches", pitches, 2);
    pass_indices(b, "starts", starts, 2);
    pass_indices(b, "phase_steps", phase_steps, 2);
    pass_indices(b, "block_steps", block_steps, 2);
    pass_indices(b, "source_extents", extents, 2);
    const int64_t images = d->step.epilogue.dims[IMAGE_AXIS];
    pass_operand(b, "source", &w->source, (int64_t[]){images, extents[0], extents[1], 1},
                 c->channels);
    pass_operand(b, "weights", &w->weights,
                 (int64_t[]){images, w->spatial[0].taps, w->spatial[1].taps, 1}, c->channels);
    include(b, source_depthwise_tile_cl);
}
