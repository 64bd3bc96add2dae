/* A convolution's output: a contract step whose batch is the groups, or a window step. */
#include "ops/conv/conv_forward.h"

#include "ops/attributes/temporaries.h"
#include "ops/conv/layer.h"
#include "ops/conv/sliding.h"
#include "ops/lowering.h"
#include "ops/matmul/product.h"

convolution convolution_of(const operation *op)
{
    const bool swaps = op->type->kind == dnnl_deconvolution;
    const layer_keys keys = layer_keys_of(op);
    convolution c = {op, swaps ? keys.dst : keys.src, keys.weights, swaps ? keys.src : keys.dst};
    c.input = operation_tensor(op, c.input_key);
    c.weights = operation_tensor(op, c.weights_key);
    c.output = operation_tensor(op, c.output_key);
    c.grouped = c.weights->rank > c.input->rank;
    c.inputs_axis = c.grouped + !swaps;
    c.outputs_axis = c.grouped + swaps;
    c.groups = c.grouped ? c.weights->dims[0] : 1;
    c.inputs = c.weights->dims[c.inputs_axis];
    c.outputs = c.weights->dims[c.outputs_axis];
    c.kernel = c.weights->dims + c.grouped + FIRST_SPATIAL_AXIS;
    return c;
}

bool is_depthwise(const convolution *c)
{
    return c->groups > 1 && c->inputs == 1 && c->outputs == 1;
}

arrangement arrange_weights(const convolution *c, int first_axis, int last_axis)
{
    const int64_t *dims = c->weights->dims;
    arrangement axes = {0};
    arrange(&axes, 0, c->groups, 1);
    arrange(&axes, first_axis, dims[first_axis], 1);
    arrange_whole(&axes, dims, c->grouped + FIRST_SPATIAL_AXIS, c->weights->rank);
    arrange(&axes, last_axis, dims[last_axis], 1);
    return axes;
}

status lower_depthwise(stage_list *l, const convolution *c, expression *e, bool to_input)
{
    const int from = to_input ? c->output_key : c->input_key;
    window_step w = {WINDOW_WEIGHTED_SUM, .is_transposed = to_input,
                     step_zero_point(c->op, ARG_STEP_ZERO_POINT)};
    w.spatial_rank = window_axes(c->op, from, c->kernel, w.spatial);
    arrangement taps = {0};
    arrange(&taps, 0, 1, 0);
    arrange_whole(&taps, c->weights->dims, 1 + FIRST_SPATIAL_AXIS, c->weights->rank);
    arrange(&taps, 0, c->groups, 1);

    const arrangement source = arrange_images(operation_tensor(c->op, from), NO_GROUPS);
    const arrangement result = arrange_images(to_input ? c->input : c->output, NO_GROUPS);
    TRY(plain_view(l, operand_of(c->op, from), &source, &w.source));
    TRY(plain_view(l, operand_of(c->op, c->weights_key), &taps, &w.weights));
    return lower_window(l, e, &result, &w);
}

status lower_to_output(stage_list *l, const convolution *c, expression *e)
{
    if (is_depthwise(c))
        return lower_depthwise(l, c, e, false);
    contract_step product = {
        .batch_rank = 1, .k = c->inputs, .zero_point = step_zero_point(c->op, ARG_STEP_ZERO_POINT)};
    product.spatial_rank = window_axes(c->op, c->input_key, c->kernel, product.spatial);
    const product_operands operands = {
        .a = operand_of(c->op, c->input_key),
        .b = operand_of(c->op, c->weights_key),
        .a_axes = arrange_images(c->input, c->groups),
        .b_axes = arrange_weights(c, c->inputs_axis, c->outputs_axis),
        .result_axes = arrange_images(c->output, c->groups),
    };
    return lower_layer_product(c->op, l, e, product, operands);
}
