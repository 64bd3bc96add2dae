/* Convolution and deconvolution, in each direction. The weights are [groups,] destination's
 * channels, source's channels, kernel... */
#include "ops/checks.h"
#include "ops/conv/conv_forward.h"
#include "ops/conv/layer.h"
#include "ops/conv/sliding.h"
#include "ops/matmul/product.h"

static status check_channels(int key, const tensor *t, int64_t expected)
{
    if (t->dims[1] != expected)
        return invalid("%s has %" PRId64 " channels, the weights expect %" PRId64,
                       role_of(key).text, t->dims[1], expected);
    return dnnl_success;
}

static status check_shapes(const operation *op, const convolution *c)
{
    const int rank = c->input->rank;
    TRY(check_rank(op, c->input_key, 3, FIRST_SPATIAL_AXIS + MAX_SPATIAL_RANK));
    TRY(check_rank(op, c->weights_key, rank, rank + 1));
    TRY(check_rank(op, c->output_key, rank, rank));
    if (c->input->dims[0] != c->output->dims[0])
        return invalid("%s has %" PRId64 " images, %s %" PRId64, role_of(c->input_key).text,
                       c->input->dims[0], role_of(c->output_key).text, c->output->dims[0]);
    TRY(check_channels(c->input_key, c->input, c->groups * c->inputs));
    TRY(check_channels(c->output_key, c->output, c->groups * c->outputs));
    return check_window(op, c->input_key, c->output_key, c->kernel);
}

static status resolve_algorithm(operation *op)
{
    dnnl_alg_kind_t *algorithm = &op->settings.algorithm;
    if (*algorithm == dnnl_convolution_winograd || *algorithm == dnnl_deconvolution_winograd)
        return decline("the Winograd algorithm is not supported");
    if (*algorithm == dnnl_convolution_auto)
        *algorithm = dnnl_convolution_direct;
    return dnnl_success;
}

/* Every direction of training chooses the same layouts, so that none needs a reorder. */
static status resolve(operation *op)
{
    const convolution c = convolution_of(op);
    TRY(op->type->kind == dnnl_deconvolution
            ? check_algorithm(op, dnnl_deconvolution_direct, dnnl_deconvolution_winograd)
            : check_algorithm(op, dnnl_convolution_direct, dnnl_convolution_auto,
                              dnnl_convolution_winograd));
    TRY(check_shapes(op, &c));
    TRY(resolve_layer(op, c.grouped + 1));
    choose_innermost(op, c.input_key, 1);
    choose_innermost(op, c.output_key, 1);
    choose_innermost(op, c.weights_key, is_depthwise(&c) ? 0 : c.grouped + 1);
    if (op->type->kind == dnnl_convolution && op->settings.propagation == dnnl_forward_inference)
        choose_weight_panels(op, c.outputs_axis, c.inputs_axis);
    return resolve_algorithm(op);
}

static status lower_data(const operation *op, stage_list *l)
{
    const convolution c = convolution_of(op);
    NEW(expression, e);
    layer_epilogue(e, op);
    const bool writes_input = operation_argument(op, c.input_key)->flags & ARGUMENT_OUTPUT;
    return writes_input ? lower_to_input(l, &c, e) : lower_to_output(l, &c, e);
}

static status lower_weights(const operation *op, stage_list *l)
{
    const convolution c = convolution_of(op);
    TRY(lower_to_weights(l, &c));
    return lower_bias_gradient(op, l);
}

#define DIRECTION(primitive, direction, post_ops, lowering)                                       \
    {                                                                                             \
        .kind = dnnl_##primitive, .name = #primitive direction,                                   \
        .answers = ANSWERS(prop_kind) | ANSWERS(alg_kind) | ANSWERS_WINDOW, .serves = (post_ops), \
        .resolve = resolve, .lower = (lowering),                                                  \
    }

const operation_type convolution_forward = DIRECTION(convolution, "", SERVES_POST_OPS, lower_data);
const operation_type convolution_backward_data =
    DIRECTION(convolution, " backward data", 0, lower_data);
const operation_type convolution_backward_weights =
    DIRECTION(convolution, " backward weights", 0, lower_weights);
const operation_type deconvolution_forward =
    DIRECTION(deconvolution, "", SERVES_POST_OPS, lower_data);
const operation_type deconvolution_backward_data =
    DIRECTION(deconvolution, " backward data", 0, lower_data);
const operation_type deconvolution_backward_weights =
    DIRECTION(deconvolution, " backward weights", 0, lower_weights);
