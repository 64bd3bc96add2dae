/* The gradient of a convolution's weights. It is a convolution too: the output slides over the
 * input as the kernel, the images are K, and stride and dilation trade places. */
#include "core/integers.h"
#include "ops/conv/conv_forward.h"
#include "ops/conv/sliding.h"
#include "ops/lowering.h"
#include "ops/matmul/product.h"

/* [group, image, spatial..., channel] with the image and the channel swapped. */
static arrangement arrange_by_channel(const tensor *t, int64_t groups)
{
    arrangement axes = arrange_images(t, groups);
    const walk images = axes.walks[1];
    axes.walks[1] = axes.walks[axes.rank - 1];
    axes.walks[axes.rank - 1] = images;
    return axes;
}

static status lower_product(stage_list *l, const convolution *c, contract_step product,
                            int row_axis, int column_axis)
{
    const arrangement weights = arrange_weights(c, row_axis, column_axis);
    apply_math_modes(c->op, &product);
    NEW(expression, e);
    expression_begin_storing(e, operand_of(c->op, c->weights_key));
    return lower_contract(l, e, &weights, &product);
}

static int exchanged_axes(const convolution *c, sliding_axis *axes)
{
    const int rank = window_axes(c->op, c->input_key, c->kernel, axes);
    for (int i = 0; i < rank; i++)
        axes[i] = (sliding_axis){axes[i].extent, c->output->dims[FIRST_SPATIAL_AXIS + i],
                                 axes[i].dilation, axes[i].stride, axes[i].padding};
    return rank;
}

static status lower_dense(stage_list *l, const convolution *c)
{
    contract_step product = {.batch_rank = 1, .k = c->input->dims[0]};
    product.spatial_rank = exchanged_axes(c, product.spatial);
    const arrangement input = arrange_by_channel(c->input, c->groups);
    const arrangement output = arrange_images(c->output, c->groups);
    TRY(plain_view(l, operand_of(c->op, c->input_key), &input, &product.a));
    TRY(plain_view(l, operand_of(c->op, c->output_key), &output, &product.b));
    return lower_product(l, c, product, c->inputs_axis, c->outputs_axis);
}

/* Whether each output reads one element of the input, and never padding. */
static bool is_pointwise(const convolution *c)
{
    const operation_settings *s = &c->op->settings;
    for (int i = 0; i < c->input->rank - FIRST_SPATIAL_AXIS; i++)
        if (c->kernel[i] != 1 || s->padding_l[i] > 0 || s->padding_r[i] > 0 ||
            c->input->dims[FIRST_SPATIAL_AXIS + i] == 0)
            return false;
    return true;
}

/* Replaces the input by a plain one of just the positions that are read. */
static status subsample_input(stage_list *l, const convolution *c, operand *o)
{
    arrangement read = {0};
    arrange_whole(&read, o->dims, 0, FIRST_SPATIAL_AXIS);
    for (int axis = FIRST_SPATIAL_AXIS; axis < o->rank; axis++)
        arrange(&read, axis, c->output->dims[axis],
                c->op->settings.strides[axis - FIRST_SPATIAL_AXIS]);
    TRY(make_plain(l, o));
    const operand samples = operand_arranged(o, &read);
    if (operand_elements(&samples) == operand_elements(o))
        return dnnl_success;
    *o = operand_temporary_like(l, o->type, &samples);
    return lower_copy(l, *o, samples);
}

/* With no window, the positions merge into the K of a matrix product. The two factors are then
 * alike, and the input can give the columns, along which `any` lays the weights out. */
static status lower_pointwise(stage_list *l, const convolution *c)
{
    contract_step product = {.batch_rank = 1,
                             .spatial_rank = c->output->rank - FIRST_SPATIAL_AXIS,
                             .k = c->output->dims[0]};
    tensor samples = *c->output;
    samples.dims[1] = c->input->dims[1];
    for (int i = 0; i < product.spatial_rank; i++) {
        const int64_t length = samples.dims[FIRST_SPATIAL_AXIS + i];
        product.spatial[i] = (sliding_axis){length, length, .stride = 1, .dilation = 1};
    }
    operand input = operand_of(c->op, c->input_key);
    const arrangement rows = arrange_by_channel(c->output, c->groups);
    const arrangement columns = arrange_images(&samples, c->groups);
    TRY(subsample_input(l, c, &input));
    TRY(plain_view(l, operand_of(c->op, c->output_key), &rows, &product.a));
    product.b = operand_view(&input, &columns);
    return lower_product(l, c, product, c->outputs_axis, c->inputs_axis);
}

/* Replaces the input by a plain one that holds its padding, so that every tap can read it. */
static status pad_input(stage_list *l, const convolution *c, const sliding_axis *window, operand *o)
{
    operand model = *o;
    bool grows = false;
    for (int axis = FIRST_SPATIAL_AXIS; axis < o->rank; axis++) {
        const sliding_axis *a = &window[axis - FIRST_SPATIAL_AXIS];
        const int64_t read = (c->output->dims[axis] - 1) * a->stride + (a->taps - 1) * a->dilation;
        model.dims[axis] = max64(read + 1, a->padding + a->extent);
        grows |= model.dims[axis] > a->extent;
    }
    if (!grows)
        return make_plain(l, o);
    const operand padded = operand_temporary_like(l, o->type, &model), input = *o;
    operand inside = *o = padded;
    for (int axis = FIRST_SPATIAL_AXIS; axis < o->rank; axis++)
        inside =
            operand_part(inside, axis, window[axis - FIRST_SPATIAL_AXIS].padding, input.dims[axis]);
    TRY(lower_fill(l, padded, 0));
    return lower_copy(l, inside, input);
}

/* One column would leave a product's tiles empty, so this is a reduce step over the axes
 * [tap..., channel | image, position...]. */
static status lower_per_channel(stage_list *l, const convolution *c)
{
    sliding_axis window[MAX_SPATIAL_RANK];
    const int rank = window_axes(c->op, c->input_key, c->kernel, window);
    operand input = operand_of(c->op, c->input_key), output = operand_of(c->op, c->output_key);
    staged_output weights;
    TRY(pad_input(l, c, window, &input));
    TRY(make_plain(l, &output));
    TRY(stage_output(l, operand_of(c->op, c->weights_key), false, &weights));

    arrangement inputs = {0}, outputs = {0}, taps = {0};
    for (int i = 0; i < rank; i++) {
        arrange(&inputs, FIRST_SPATIAL_AXIS + i, window[i].taps, window[i].dilation);
        arrange(&outputs, 0, 1, 0);
        arrange(&taps, 1 + FIRST_SPATIAL_AXIS + i, window[i].taps, 1);
    }
    arrange(&inputs, 1, c->groups, 1);
    arrange(&outputs, 1, c->groups, 1);
    arrange(&taps, 0, c->groups, 1);
    for (int axis = 0; axis < output.rank; axis += axis == 0 ? FIRST_SPATIAL_AXIS : 1) {
        arrange(&inputs, axis, output.dims[axis],
                axis == 0 ? 1 : window[axis - FIRST_SPATIAL_AXIS].stride);
        arrange(&outputs, axis, output.dims[axis], 1);
        arrange(&taps, 0, 1, 0);
    }

    const operand windows = operand_arranged(&input, &inputs);
    NEW(expression, e);
    expression_begin(e, windows.rank, windows.dims);
    const ir_value x = expression_load(e, windows);
    const ir_value term =
        expression_apply(e, IR_mul, x, expression_load(e, operand_arranged(&output, &outputs)));
    expression_store(e, operand_arranged(&weights.plain, &taps),
                     expression_reduce(e, IR_add, term));
    const int kept = (2 << rank) - 1;
    TRY(lower_reduce(l, e, ~kept));
    return unstage_output(l, &weights);
}

/* Small kernels over several images with their channels last. */
static bool goes_by_image(const convolution *c)
{
    enum { MOST_TAPS = 81 };
    const int rank = c->input->rank - FIRST_SPATIAL_AXIS;
    const operand input = operand_of(c->op, c->input_key),
                  output = operand_of(c->op, c->output_key);
    return product(output.dims + FIRST_SPATIAL_AXIS, rank) <= c->op->layouts.most_taps_by_image &&
           rank <= 2 && working_type(c->op) == dnnl_f32 && product(c->kernel, rank) <= MOST_TAPS &&
           operand_elements(&output) > 0 && operand_is_plain(&input) && operand_is_plain(&output) &&
           input.strides[1] == 1 && output.strides[1] == 1;
}

/* Each image's gradient is a depthwise convolution, which needs no padded copy. Then they are
 * added. */
static status lower_by_image(stage_list *l, const convolution *c)
{
    window_step w = {WINDOW_WEIGHTED_SUM};
    w.spatial_rank = exchanged_axes(c, w.spatial);
    const arrangement input = arrange_images(c->input, NO_GROUPS),
                      output = arrange_images(c->output, NO_GROUPS);
    TRY(plain_view(l, operand_of(c->op, c->input_key), &input, &w.source));
    TRY(plain_view(l, operand_of(c->op, c->output_key), &output, &w.weights));
    if (c->input->dims[0] == 1)
        w.weights.strides[0] = 1; /* implementations tell this kind of step by it */

    staged_output weights;
    TRY(stage_output(l, operand_of(c->op, c->weights_key), false, &weights));
    arrangement taps = {0}, whole = {0};
    arrange(&taps, 0, 1, 0);
    arrange_whole(&taps, c->weights->dims, 1 + FIRST_SPATIAL_AXIS, c->weights->rank);
    arrange(&taps, 0, c->groups, 1);
    const operand total = operand_arranged(&weights.plain, &taps);
    operand parts = total;
    parts.dims[0] = c->input->dims[0];
    parts = operand_temporary(l, dnnl_f32, parts.rank, parts.dims);
    arrange_whole(&whole, parts.dims, 0, parts.rank);
    NEW(expression, e);
    expression_begin_storing(e, parts);
    TRY(lower_window(l, e, &whole, &w));

    expression_begin(e, parts.rank, parts.dims);
    e->is_helper = true;
    expression_store(e, total, expression_reduce(e, IR_add, expression_load(e, parts)));
    TRY(lower_reduce(l, e, 1));
    return unstage_output(l, &weights);
}

status lower_to_weights(stage_list *l, const convolution *c)
{
    if (is_depthwise(c))
        return goes_by_image(c) ? lower_by_image(l, c) : lower_per_channel(l, c);
    return is_pointwise(c) ? lower_pointwise(l, c) : lower_dense(l, c);
}
