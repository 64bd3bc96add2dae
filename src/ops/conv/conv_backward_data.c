/* From a convolution's output back to its input. Positions that lie a whole stride apart meet the
 * same taps, so each phase of the stride is a dense convolution, and no zero is multiplied. */
#include "core/integers.h"
#include "ops/conv/conv_forward.h"
#include "ops/conv/sliding.h"
#include "ops/lowering.h"
#include "ops/matmul/product.h"

/* The axes of a contract step and of its views, as far as the phases are settled. */
typedef struct {
    stage_list *stages;
    const convolution *convolution;
    const expression *expression;
    operand output, weights;
    sliding_axis window[MAX_SPATIAL_RANK]; /* of the convolution */
    contract_step product;
    arrangement inputs, outputs, taps;
} phases;

/* The walks of a spatial axis follow those of the group and of the row or K. */
enum { FIRST_SPATIAL_WALK = 2 };
enum { MOST_PHASES = 1 << 14 };

/* Settles the positions phase, phase + stride, ... of an axis. False if nothing reaches them. */
static bool settle_phase(phases *s, int i, int64_t phase)
{
    const sliding_axis *axis = &s->window[i];
    const int at = FIRST_SPATIAL_AXIS + i, walk_at = FIRST_SPATIAL_WALK + i;
    s->inputs.walks[walk_at] =
        (walk){at, ceil_div(axis->extent - phase, axis->stride), axis->stride, phase};

    /* The last tap reads the first output, so the taps are walked backwards. */
    const int64_t common = gcd64(axis->stride, axis->dilation), period = axis->stride / common;
    const int64_t padded = phase + axis->padding;
    int64_t last_tap = axis->taps - 1;
    while (last_tap >= 0 && (padded - last_tap * axis->dilation) % axis->stride != 0)
        last_tap--;
    if (last_tap < 0)
        return false;
    const int64_t first_output = (padded - last_tap * axis->dilation) / axis->stride;
    const int64_t skipped = max64(first_output, 0), taps = last_tap / period + 1;
    const int64_t extent = s->output.dims[at] - skipped;
    s->taps.walks[walk_at] = (walk){s->convolution->grouped + at, taps, -period, last_tap};
    s->outputs.walks[walk_at] = (walk){at, extent, 1, skipped};
    s->product.spatial[i] = (sliding_axis){extent, taps, .stride = 1, axis->dilation / common,
                                           .padding = skipped - first_output};
    return extent > 0;
}

static int64_t count_phases(const sliding_axis *axis)
{
    return min64(axis->stride, axis->extent);
}

static status lower_phase(const phases *s, bool is_reached)
{
    contract_step product = s->product;
    product.k *= is_reached;
    product.a = operand_view(&s->output, &s->outputs);
    product.b = operand_view(&s->weights, &s->taps);
    apply_math_modes(s->convolution->op, &product);
    NEW(expression, e);
    *e = *s->expression;
    return lower_contract(s->stages, e, &s->inputs, &product);
}

/* A phase that nothing reaches takes the later axes whole. */
static status lower_phases(const phases *outer, int i)
{
    if (i == outer->product.spatial_rank)
        return lower_phase(outer, true);
    NEW(phases, s);
    *s = *outer;
    for (int64_t phase = 0; phase < count_phases(&s->window[i]); phase++)
        TRY(settle_phase(s, i, phase) ? lower_phases(s, i + 1) : lower_phase(s, false));
    return dnnl_success;
}

status lower_to_input(stage_list *l, const convolution *c, expression *e)
{
    if (is_depthwise(c))
        return lower_depthwise(l, c, e, true);
    phases s = {l,
                c,
                e,
                operand_of(c->op, c->output_key),
                operand_of(c->op, c->weights_key),
                .product = {.batch_rank = 1, .k = c->outputs},
                .inputs = arrange_images(c->input, c->groups),
                .outputs = arrange_images(c->output, c->groups),
                .taps = arrange_weights(c, c->outputs_axis, c->inputs_axis)};
    s.product.spatial_rank = window_axes(c->op, c->input_key, c->kernel, s.window);
    int64_t count = 1;
    for (int i = 0; i < s.product.spatial_rank; i++)
        count *= count_phases(&s.window[i]);
    if (count > MOST_PHASES)
        return decline("the strides have %" PRId64 " phases, more than %d", count, MOST_PHASES);
    TRY(make_plain(l, &s.output));
    TRY(make_plain(l, &s.weights));
    /* Every phase sees the same plain copy of an operand. */
    staged_operands staged;
    const status result = stage_operands(l, e, NULL, &staged);
    return finish_staging(l, &staged, result == dnnl_success ? lower_phases(&s, 0) : result);
}
