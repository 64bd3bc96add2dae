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

/* Whether the last axis has so many phases that one step should take them together. */
static bool joins_phases(const phases *s, int64_t count)
{
    enum { FEW_PHASES = 4, FEW_COLUMNS = 64 };
    const sliding_axis *axis = &s->window[s->product.spatial_rank - 1];
    if (s->convolution->groups > 1 || axis->dilation > 1 || axis->stride > axis->extent ||
        operand_elements(&s->weights) == 0)
        return false;
    return count > MOST_PHASES ||
           (axis->stride > FEW_PHASES && s->convolution->inputs < FEW_COLUMNS);
}

/* A temporary like `model`, whose two innermost axes are its last and then `channel`. */
static operand temporary_with_channels_last(stage_list *l, dtype type, const operand *model,
                                            int channel)
{
    int order[MAX_OPERAND_RANK];
    int64_t dims[MAX_OPERAND_RANK];
    for (int i = 0; i < model->rank; i++) {
        order[i] = i == model->rank - 1 ? channel : i + (i >= channel);
        dims[i] = model->dims[order[i]];
    }
    return operand_place(operand_temporary(l, type, model->rank, dims), model->rank, order);
}

/* The phases from `first` to before `end` have equally many taps. With them among its channels, the
 * last axis has a stride of 1. */
static status lower_joined_run(const phases *all, operand sums, int64_t first, int64_t end)
{
    const convolution *c = all->convolution;
    const int last = all->product.spatial_rank - 1, taps_axis = all->weights.rank - 1;
    const sliding_axis axis = all->window[last];
    const int64_t columns = (end - first) * c->inputs,
                  taps = ceil_div(max64(axis.taps - first, 0), axis.stride);
    NEW(phases, s);
    NEW(expression, e);
    *s = *all;
    s->expression = e;
    expression_begin_storing(e, operand_part(sums, 1, first * c->inputs, columns));
    s->window[last] =
        (sliding_axis){sums.dims[sums.rank - 1], taps, 1, 1, axis.padding / axis.stride};
    s->weights.offset += first * c->inputs;
    s->weights.dims[c->inputs_axis] = columns;
    s->weights.dims[taps_axis] = taps;
    s->weights.strides[taps_axis] *= axis.stride;
    s->inputs.walks[FIRST_SPATIAL_WALK + last].length = s->window[last].extent;
    s->inputs.walks[s->inputs.rank - 1].length = s->taps.walks[s->taps.rank - 1].length = columns;
    return lower_phases(s, 0);
}

static dtype type_of_sums(const phases *s)
{
    if (!dtype_is_integer(s->output.type) || !dtype_is_integer(s->weights.type))
        return working_type(s->convolution->op);
    const double terms = (double)operand_elements(&s->weights) / (double)s->convolution->inputs;
    return terms * largest_integer(s->output.type) * largest_integer(s->weights.type) <= INT32_MAX
               ? dnnl_s32
               : dnnl_s64;
}

/* The sums of whole strides go to a temporary. A map then crops them, and runs the epilogue. */
static status lower_joined_phases(phases *s, expression *e)
{
    const convolution *c = s->convolution;
    const sliding_axis axis = s->window[s->product.spatial_rank - 1];
    const int last = e->rank - 1;
    const int64_t cropped = axis.padding % axis.stride, longer = axis.taps % axis.stride;
    const operand given = s->weights;
    s->weights = temporary_with_channels_last(s->stages, given.type, &given, c->inputs_axis);
    TRY(lower_copy(s->stages, s->weights, given));

    operand sums = operand_of(c->op, c->input_key);
    sums.dims[1] *= axis.stride;
    sums.dims[last] = ceil_div(cropped + axis.extent, axis.stride);
    sums = temporary_with_channels_last(s->stages, type_of_sums(s), &sums, 1);
    TRY(lower_joined_run(s, sums, 0, longer));
    TRY(lower_joined_run(s, sums, longer, axis.stride));

    sums.dims[1] = sums.strides[last] = c->inputs;
    const ir_value sum = expression_load(e, operand_part(sums, last, cropped, axis.extent));
    ir_replace(&e->program, IR_INPUT, 0, IR_LOAD, e->program.nodes[sum].index);
    return lower_map(s->stages, e);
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
    const bool joins = joins_phases(&s, count);
    if (joins)
        count /= count_phases(&s.window[s.product.spatial_rank - 1]);
    if (count > MOST_PHASES)
        return decline("the strides have %" PRId64 " phases, more than %d", count, MOST_PHASES);
    TRY(make_plain(l, &s.output));
    if (joins)
        return lower_joined_phases(&s, e);
    TRY(make_plain(l, &s.weights));
    /* Every phase sees the same plain copy of an operand. */
    staged_operands staged;
    const status result = stage_operands(l, e, NULL, &staged);
    return finish_staging(l, &staged, result == dnnl_success ? lower_phases(&s, 0) : result);
}
