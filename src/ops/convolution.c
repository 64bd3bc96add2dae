/* Convolution: a contract step whose batch is the groups, or a window step if it is depthwise. */
#include "ops/checks.h"
#include "ops/fusion.h"
#include "ops/layer.h"
#include "ops/lowering.h"
#include "ops/sliding.h"

/* The weights are [groups,] outputs, inputs, kernel... */
typedef struct {
    const tensor *src, *weights, *dst;
    int grouped; /* 1 if the weights have an axis of groups, which shifts the others */
    int64_t groups, outputs, inputs;
    const int64_t *kernel;
} convolution;

static convolution convolution_of(const operation *op)
{
    convolution c = {operation_tensor(op, DNNL_ARG_SRC), operation_tensor(op, DNNL_ARG_WEIGHTS),
                     operation_tensor(op, DNNL_ARG_DST)};
    c.grouped = c.weights->rank > c.src->rank;
    c.groups = c.grouped ? c.weights->dims[0] : 1;
    c.outputs = c.weights->dims[c.grouped];
    c.inputs = c.weights->dims[c.grouped + 1];
    c.kernel = c.weights->dims + c.grouped + FIRST_SPATIAL_AXIS;
    return c;
}

static bool is_depthwise(const convolution *c)
{
    return c->groups > 1 && c->inputs == 1 && c->outputs == 1;
}

static status check_channels(const char *role, int64_t found, int64_t expected)
{
    if (found != expected)
        return invalid("the %s has %" PRId64 " channels, the weights expect %" PRId64, role, found,
                       expected);
    return dnnl_success;
}

static status check_shapes(const operation *op, const convolution *c)
{
    const int rank = c->src->rank;
    TRY(check_rank(op, DNNL_ARG_SRC, 3, FIRST_SPATIAL_AXIS + MAX_SPATIAL_RANK));
    TRY(check_rank(op, DNNL_ARG_WEIGHTS, rank, rank + 1));
    TRY(check_rank(op, DNNL_ARG_DST, rank, rank));
    if (c->src->dims[0] != c->dst->dims[0])
        return invalid("the source has %" PRId64 " images, the destination %" PRId64,
                       c->src->dims[0], c->dst->dims[0]);
    TRY(check_channels("source", c->src->dims[1], c->groups * c->inputs));
    TRY(check_channels("destination", c->dst->dims[1], c->groups * c->outputs));
    return check_window(op, DNNL_ARG_SRC, DNNL_ARG_DST, c->kernel);
}

static status resolve(operation *op)
{
    const convolution c = convolution_of(op);
    TRY(check_forward(op));
    TRY(check_algorithm(op, dnnl_convolution_direct, dnnl_convolution_auto,
                        dnnl_convolution_winograd));
    TRY(check_shapes(op, &c));
    TRY(resolve_layer(op, c.grouped + 1));
    if (op->settings.algorithm == dnnl_convolution_winograd)
        return decline("the Winograd algorithm is not supported");
    op->settings.algorithm = dnnl_convolution_direct;

    choose_innermost(op, DNNL_ARG_SRC, 1);
    choose_innermost(op, DNNL_ARG_DST, 1);
    choose_innermost(op, DNNL_ARG_WEIGHTS, is_depthwise(&c) ? 0 : c.grouped + 1);
    return dnnl_success;
}

static status lower_depthwise(const operation *op, const convolution *c, planner *p, expression *e)
{
    window_step w = {WINDOW_WEIGHTED_SUM};
    w.spatial_rank = window_axes(op, DNNL_ARG_SRC, c->kernel, w.spatial);
    arrangement taps = {0};
    arrange(&taps, 0, 1, 0);
    arrange_whole(&taps, c->weights->dims, 1 + FIRST_SPATIAL_AXIS, c->weights->rank);
    arrange(&taps, 0, c->groups, 1);

    const arrangement src = arrange_images(c->src, NO_GROUPS);
    const arrangement dst = arrange_images(c->dst, NO_GROUPS);
    TRY(plain_view(p, operand_of(op, DNNL_ARG_SRC), &src, &w.source));
    TRY(plain_view(p, operand_of(op, DNNL_ARG_WEIGHTS), &taps, &w.weights));
    return lower_window(p, e, &dst, &w);
}

static status lower_grouped(const operation *op, const convolution *c, planner *p, expression *e)
{
    contract_step product = {.batch_rank = 1, .depth = c->inputs};
    product.spatial_rank = window_axes(op, DNNL_ARG_SRC, c->kernel, product.spatial);
    arrangement taps = {0};
    arrange(&taps, 0, c->groups, 1);
    arrange(&taps, c->grouped + 1, c->inputs, 1);
    arrange_whole(&taps, c->weights->dims, c->grouped + FIRST_SPATIAL_AXIS, c->weights->rank);
    arrange(&taps, c->grouped, c->outputs, 1);

    const arrangement src = arrange_images(c->src, c->groups);
    const arrangement dst = arrange_images(c->dst, c->groups);
    TRY(plain_view(p, operand_of(op, DNNL_ARG_SRC), &src, &product.a));
    TRY(plain_view(p, operand_of(op, DNNL_ARG_WEIGHTS), &taps, &product.b));
    product.allows_tf32 = allows_tf32(op, &product.a, &product.b);
    return lower_contract(p, e, &dst, &product);
}

static status lower(const operation *op, planner *p)
{
    const convolution c = convolution_of(op);
    expression e;
    layer_epilogue(&e, op);
    return is_depthwise(&c) ? lower_depthwise(op, &c, p, &e) : lower_grouped(op, &c, p, &e);
}

const operation_type convolution_forward = {
    .kind = dnnl_convolution,
    .name = "convolution",
    .answers = ANSWERS(prop_kind) | ANSWERS(alg_kind) | ANSWERS_WINDOW,
    .serves = SERVES_POST_OPS,
    .resolve = resolve,
    .lower = lower,
};
