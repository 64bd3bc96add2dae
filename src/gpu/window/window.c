/* Window steps. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/codegen/print_epilogue.h"
#include "gpu/window/sliding.h"
#include "kernel_sources.h"

enum { GROUP_SIZE = 128, MOST_UNROLLED_TAPS = 49 };

/* A plain sum stays in f32 while that is exact, since a division follows. */
static bool reduces_integers(const step *s)
{
    const window_step *w = &s->window;
    if (w->op == WINDOW_MAX)
        return dtype_is_integer(w->source.type);
    return largest_integer_sum(s) > (w->op == WINDOW_WEIGHTED_SUM ? 0 : EXACT_IN_F32);
}

static void pass_windows(builder *b, const step *s, int width, int run, bool unrolls_taps)
{
    const window_step *w = &s->window;
    const epilogue *e = &s->epilogue;
    const view *weights = w->op >= WINDOW_WEIGHTED_SUM ? &w->weights : &w->source;
    const sliding_columns axes = sliding_by_column(w->spatial, w->spatial_rank);
    const int64_t lines = count_taps(w->spatial, w->spatial_rank - 1);
    void (*const pass_shape)(builder *, const char *, const int64_t *, int) =
        unrolls_taps ? pass_constants : pass_indices;
    const sliding_axis *last = &w->spatial[w->spatial_rank - 1];
    if (unrolls_taps) {
        define(b, "LINES", lines);
        define(b, "LINE_SPAN", (run - 1) * last->stride + last->taps);
    } else {
        pass_index(b, "lines", lines);
    }
    pass_shape(b, "taps", axes.taps, w->spatial_rank);
    pass_shape(b, "steps", axes.strides, w->spatial_rank);
    pass_shape(b, "dilations", axes.dilations, w->spatial_rank);
    pass_indices(b, "paddings", axes.paddings, w->spatial_rank);
    pass_indices(b, "source_extents", axes.extents, w->spatial_rank);
    pass_view(b, "source", &w->source, e->rank, width);
    pass_view(b, "weights", weights, e->rank, width);

    int64_t dims[MAX_RANK] = {e->dims[0]};
    for (int i = 0; i < w->spatial_rank; i++)
        dims[1 + i] = axes.extents[i];
    define(b, "SOURCE_IS_VECTOR",
           moves_as_vector(b->planner, &w->source, dims, e->rank, e->rank - 1, width));
    for (int i = 0; i < w->spatial_rank && w->op != WINDOW_ARGMAX_SUM; i++)
        dims[1 + i] = axes.taps[i];
    define(b, "WEIGHTS_ARE_VECTORS",
           moves_as_vector(b->planner, weights, dims, e->rank, e->rank - 1, width));
}

/* A maximum without an argmax takes the padding as minus infinity. */
static void define_maximum(builder *b, const step *s, int width)
{
    const dtype type = s->window.source.type;
    const char *lowest = type == dnnl_f32    ? "(-INFINITY)"
                         : type == dnnl_f16  ? "0xfc00"
                         : type == dnnl_bf16 ? "0xff80"
                                             : NULL;
    const bool pads =
        lowest && s->window.op == WINDOW_MAX && !ir_has(&s->epilogue.program, IR_INPUT, 1);
    define(b, "PADS_WITH_LOWEST", pads);
    text_print(&b->defines, "#define PADDING %s\n", pads ? lowest : "0");
    if (pads && type != dnnl_f32 && width > 1 &&
        b->planner->target.device->ptx_architecture >= AMPERE)
        text_print(&b->defines, "#define PAIR_TYPE \"%sx2\"\n", dtype_name(type));
}

static status plan_window(planner *p, const step *s)
{
    const window_step *w = &s->window;
    const epilogue *e = &s->epilogue;
    const device_info *device = p->target.device;
    if (window_resamples(w))
        return decline("the step resamples");
    const bool uses_numbers =
        w->op == WINDOW_ARGMAX_SUM || (w->op == WINDOW_MAX && ir_has(&e->program, IR_INPUT, 1));
    if (uses_numbers && count_taps(w->spatial, w->spatial_rank) > EXACT_IN_F32)
        return decline("f32 would round the numbers of the taps");
    const int channel = e->rank - 1;
    const bool is_planar =
        imaxabs(w->source.strides[channel]) > imaxabs(w->source.strides[channel - 1]);
    if (!plan_offer(p, is_planar ? "planar" : "interleaved"))
        return passed_over();

    /* Wide lanes and runs save loads, but only as long as there are items to fill the device. */
    const int64_t outputs = product(e->dims, e->rank);
    const int64_t enough_items = (int64_t)device->compute_units * 4 * GROUP_SIZE;
    int width = (int)min64(min64(BUFFER_ALIGNMENT / dtype_size(w->source.type), 8),
                           is_planar ? 1 : power_of_two_at_least(e->dims[channel]));
    while (width > 2 && outputs / width < enough_items)
        width /= 2;
    const sliding_axis *last = &w->spatial[w->spatial_rank - 1];
    const bool unrolls_taps = count_taps(w->spatial, w->spatial_rank) <= MOST_UNROLLED_TAPS;
    const bool shares_taps =
        !w->is_transposed && unrolls_taps && last->dilation == 1 && last->stride < last->taps;
    const int run = !shares_taps || is_planar || outputs / width < 4 * enough_items ? 1
                    : w->op == WINDOW_WEIGHTED_SUM                                  ? 4
                                                                                    : 2;
    const int64_t runs = ceil_div(e->dims[channel - 1], run);
    const int64_t items = product(e->dims, channel - 1) * runs * ceil_div(e->dims[channel], width);
    const int group_size = (int)min64(GROUP_SIZE, device->max_group_size);

    builder b;
    builder_init(&b, p, s);
    define(&b, "SPATIAL_RANK", w->spatial_rank);
    define(&b, "REDUCE_OP", w->op);
    define(&b, "OP_MAX", WINDOW_MAX);
    define(&b, "OP_WEIGHTED_SUM", WINDOW_WEIGHTED_SUM);
    define(&b, "OP_ARGMAX_SUM", WINDOW_ARGMAX_SUM);
    define(&b, "MAY_SHRINK", ir_has(&e->program, IR_INPUT, 2));
    text_print(&b.defines, "#define WINDOW_SHRINK (1.0f / %" PRId64 ".0f)\n",
               (int64_t)(1 / WINDOW_SHRINK));
    define(&b, "TRANSPOSED", w->is_transposed);
    define_maximum(&b, s, width);
    define(&b, "PLANAR", is_planar);
    define(&b, "UNROLLS_TAPS", unrolls_taps);
    define(&b, "UNROLLS_LINES",
           unrolls_taps && count_taps(w->spatial, w->spatial_rank) * run <= MOST_UNROLLED_TAPS);
    define(&b, "RESIDENT_GROUPS", 4);
    define(&b, "RUN", run);
    pass_index(&b, "items", items);
    pass_divisor(&b, "runs", runs);
    pass_windows(&b, s, width, run, unrolls_taps);
    print_epilogue(&b, e, &(epilogue_style){channel, width, reduces_integers(s)});
    define(&b, "COMPENSATES", !reduces_integers(s) && sum_length(s) > LONGEST_F32_SUM);
    include(&b, source_compensated_cl);
    pass_order(&b);
    include(&b, source_window_cl);
    return builder_finish(&b, "window",
                          (launch_shape){{ceil_div(items, group_size)}, {group_size}});
}

const implementation gpu_window = {STEP_WINDOW, "window", plan_window};
