/* Window steps that resample. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/codegen/print_epilogue.h"
#include "kernel_sources.h"

enum { GROUP_SIZE = 128 };

static status plan_interpolation(planner *p, const step *s)
{
    const window_step *w = &s->window;
    const epilogue *e = &s->epilogue;
    if (!window_resamples(w))
        return decline("the step does not resample");
    const int channel = e->rank - 1;
    const bool is_planar =
        imaxabs(w->source.strides[channel]) > imaxabs(w->source.strides[channel - 1]);
    if (!plan_offer(p, is_planar ? "planar" : "interleaved"))
        return passed_over();

    /* Lanes share the search for taps, so they pay even where they cannot move as a vector. */
    const int width = (int)min64(is_planar ? 4 : min64(natural_width(e), 8),
                                 power_of_two_at_least(e->dims[channel]));
    const int64_t items = product(e->dims, channel) * ceil_div(e->dims[channel], width);
    const int group_size = (int)min64(GROUP_SIZE, p->target.device->max_group_size);
    int64_t source_dims[MAX_RANK] = {e->dims[0]}, largest_product = 0;
    for (int i = 0; i < w->spatial_rank; i++) {
        source_dims[1 + i] = w->spatial[i].extent;
        largest_product = max64(largest_product, source_dims[1 + i] * e->dims[1 + i]);
    }
    source_dims[channel] = e->dims[channel];

    builder b;
    builder_init(&b, p, s);
    define(&b, "SPATIAL_RANK", w->spatial_rank);
    define(&b, "LINEAR", w->op == WINDOW_LINEAR);
    define(&b, "TRANSPOSED", w->is_transposed);
    define(&b, "PLANAR", is_planar);
    define(&b, "SOURCE_IS_VECTOR",
           moves_as_vector(p, &w->source, source_dims, e->rank, channel, width));
    pass_index(&b, "items", items);
    pass_indices(&b, "source_extents", source_dims + 1, w->spatial_rank);
    pass_view(&b, "source", &w->source, e->rank, width);
    const bool has_integers = largest_integer_sum(s) > 0;
    print_epilogue(&b, e, &(epilogue_style){channel, width, has_integers});
    define(&b, "COMPENSATES", !has_integers && sum_length(s) > LONGEST_F32_SUM);
    include(&b, source_compensated_cl);
    text_print(&b.code, "typedef %s coordinate;\n",
               largest_product < INT32_MAX / 6 ? "int" : "int64");
    include(&b, source_interpolation_h);
    include(&b, source_interpolate_cl);
    return builder_finish(&b, "interpolate",
                          (launch_shape){{ceil_div(items, group_size)}, {group_size}});
}

const implementation gpu_interpolation = {STEP_WINDOW, "interpolation", plan_interpolation};
