#include "graph/onnx/call.h"
#include "graph/terms/primitives.h"

#include <float.h>
#include <math.h>

extern const operation_type lrn_forward;

static float epsilon_of(const call *c, double otherwise)
{
    return (float)real_attribute(c, "epsilon", otherwise);
}

static term *affine(term *x, term *scale, term *shift)
{
    x = term_mul(x, term_broadcast(scale, x->shape));
    return shift ? term_add(x, term_broadcast(shift, x->shape)) : x;
}

static void layer_norm(call *c)
{
    const bool has_mean = c->variant == STANDARDIZE;
    const int axes = axes_from(c->in[0], axis_attribute(c, -1));
    const float epsilon = epsilon_of(c, 1e-5);
    c->out[0] = affine(term_normalize(c->variant, c->in[0], axes, epsilon), c->in[1], c->in[2]);
    if (c->node->output_count == 1)
        return;
    term *x = term_widen(c->in[0]);
    c->out[1] = term_reduce(REDUCE_MEAN, x, axes);
    c->out[1 + has_mean] = term_reduce_with(
        has_mean ? REDUCE_INVERSE_DEVIATION : REDUCE_INVERSE_RMS, x, axes, epsilon);
}

static void skip_layer_norm(call *c)
{
    const bool has_mean = c->variant == STANDARDIZE;
    term *x = c->in[0], *bias = c->in[3 + has_mean];
    require_rank(x, "the input", 1, MAX_AXES);
    c->out[3] = x = term_add(bias ? term_add(x, bias) : x, c->in[1]);
    x = term_normalize(c->variant, x, axes_from(x, x->shape.rank - 1), epsilon_of(c, 1e-12));
    c->out[0] = affine(x, c->in[2], has_mean ? c->in[3] : NULL);
}

static term *embed(const call *c, term *table, term *indices)
{
    require_rank(table, "a table of embeddings", 2, 2);
    return term_take(table, 0, checked_indices(c, indices, dim(table, 0), false));
}

static void embed_and_normalize(call *c)
{
    term *words = c->in[0], *mask = c->in[7];
    require_rank(words, "the tokens", 2, 2);
    term *positions = c->in[8] ? c->in[8] : term_positions(c->graph, SHAPE(dim(words, 1)));
    term *x = term_add(embed(c, c->in[2], words), embed(c, c->in[3], positions));
    c->out[2] = x = c->in[1] && c->in[4] ? term_add(x, embed(c, c->in[4], c->in[1])) : x;
    x = term_normalize(STANDARDIZE, x, axes_from(x, x->shape.rank - 1), epsilon_of(c, 1e-12));
    c->out[0] = affine(x, c->in[5], c->in[6]);
    mask = term_broadcast(mask ? term_is(IR_eq, mask, 1) : term_number(words, 0), words->shape);
    c->out[1] = term_along(term_reduce(REDUCE_SUM, term_retype(mask, anydnn_f32), 1 << 1), 1, 0);
}

static status check_no_statistics(const node *n)
{
    return node_has_output(n, 1) || node_has_output(n, 2)
               ? decline("its statistics are not supported")
               : dnnl_success;
}

/* Before opset 21, the scale and the shift have a value for each group. */
static void group_norm(call *c)
{
    term *x = c->in[0];
    require_rank(x, "the input", 2, MAX_AXES);
    const int64_t groups = integer_attribute(c, "num_groups", dim(x, 1));
    if (groups < 1 || dim(x, 1) % groups)
        refuse(c->graph, "%" PRId64 " channels do not make %" PRId64 " groups", dim(x, 1), groups);
    x = term_regroup(x, 1, 2, SHAPE(groups, dim(x, 1) / groups));
    x = term_normalize(STANDARDIZE, x, axes_from(x, 2), epsilon_of(c, 1e-5));
    if (c->opset >= 21)
        x = term_reshape(x, c->in[0]->shape);
    x = affine(x, term_per_axis(c->in[1], x, 1), term_per_axis(c->in[2], x, 1));
    c->out[0] = term_reshape(x, c->in[0]->shape);
}

/* Takes a factor for each channel into the constant weights of the convolution that gives `x`, if
 * one does, and that one's bias into `shift`. */
static term *fold_into_convolution(term *x, term *factor, term **shift)
{
    const term *sum = x->kind == TERM_FORMULA ? term_as(x, IR_add) : NULL;
    const term *old = sum ? sum->operands[0] : x;
    if (old->kind != TERM_CONVOLUTION || !shape_equal(&old->shape, &x->shape) ||
        !old->operands[1]->is_constant || (sum && !sum->operands[1]->is_constant))
        return NULL;
    if (sum)
        *shift = term_add(*shift, term_mul(factor, term_reshape(sum->operands[1], x->shape)));
    term *weights = old->operands[1];
    shape each_output = weights->shape;
    const bool is_depthwise = weights->shape.rank == x->shape.rank;
    for (int axis = 0; axis < each_output.rank; axis++)
        if (is_depthwise ? axis < each_output.rank - 1 : axis > 1)
            each_output.dims[axis] = 1;
    weights = term_mul(weights, term_reshape(factor, each_output));
    return term_intern(x->graph, &(term){TERM_CONVOLUTION, old->type, old->shape,
                                         OPERANDS(old->operands[0], weights), old->p});
}

/* The inputs of BatchNormalization, with those for each channel along the second axis. */
typedef struct {
    term *x, *scale, *shift, *mean, *variance;
    float epsilon;
} batch_norm_inputs;

static term *train_batch_norm(call *c, const batch_norm_inputs *in)
{
    term *x = term_widen(in->x);
    const int axes = axes_from(x, 0) & ~(1 << 1);
    const double momentum = real_attribute(c, "momentum", 0.9);
    for (int i = 0; i < 2; i++) {
        term *old = term_times(i ? in->variance : in->mean, momentum);
        term *moment = term_reduce(i ? REDUCE_VARIANCE : REDUCE_MEAN, x, axes);
        c->out[1 + i] = term_along(term_add(old, term_times(moment, 1 - momentum)), 1, 0);
    }
    return affine(term_normalize(STANDARDIZE, x, axes, in->epsilon), in->scale, in->shift);
}

static term *apply_batch_norm(const call *c, const batch_norm_inputs *in)
{
    term *factor = term_mul(in->scale, term_inverse_root(term_plus(in->variance, in->epsilon)));
    term *shift = term_sub(in->shift, term_mul(in->mean, factor));
    const bool may_fold =
        c->is_only_user && shift->is_constant && term_count(factor) == dim(in->x, 1);
    term *folded = may_fold ? fold_into_convolution(in->x, factor, &shift) : NULL;
    return folded ? term_add(folded, shift) : affine(term_sub(in->x, in->mean), factor, in->shift);
}

static void batch_norm(call *c)
{
    term *x = c->in[0], *given[5];
    require_rank(x, "the input", 1, MAX_AXES);
    x = x->shape.rank == 1 ? term_along(x, 2, 0) : x;
    for (int i = 1; i < 5; i++)
        given[i] = term_widen(term_per_axis(c->in[i], x, 1));
    const batch_norm_inputs in = {x, given[1], given[2], given[3], given[4], epsilon_of(c, 1e-5)};
    x = integer_attribute(c, "training_mode", 0) ? train_batch_norm(c, &in)
                                                 : apply_batch_norm(c, &in);
    c->out[0] = term_reshape(x, c->in[0]->shape);
}

static status check_batch_norm(const node *n)
{
    return n->opset < 14 ? check_no_statistics(n) : dnnl_success;
}

/* The norm is taken in units of the largest element, since it may overflow itself. */
static void lp_norm(call *c)
{
    const int axes = 1 << axis_attribute(c, -1);
    term *x = term_widen(c->in[0]);
    const bool is_f64 = x->type == anydnn_f64;
    term *peak = term_reduce(REDUCE_MAX, term_unary(IR_abs, x), axes);
    x = term_div(x, term_parametric(IR_clip, peak, is_f64 ? 0x1p-1000 : 0x1p-100,
                                    is_f64 ? DBL_MAX : FLT_MAX));
    term *norm = term_reduce_with(REDUCE_NORM, x, axes, (float)integer_attribute(c, "p", 2));
    c->out[0] = term_select(term_is(IR_eq, norm, 0), term_number(x, 0), term_div(x, norm));
}

/* (x - mean) / (deviation + 1e-9) */
static void mean_variance_norm(call *c)
{
    term *x = term_widen(c->in[0]);
    const integer_list given = integers_of(c, "axes", -1), usual = {3, (int64_t[]){0, 2, 3}};
    const int axes = mask_of_axes(c, given.count ? given : usual, x->shape.rank);
    term *inverse = term_reduce(REDUCE_INVERSE_DEVIATION, x, axes);
    term *y = term_div(term_normalize(STANDARDIZE, x, axes, 0),
                       term_parametric(IR_linear, inverse, 1e-9, 1));
    c->out[0] = term_select(term_is(IR_eq, inverse, INFINITY), term_number(x, 0), y);
}

static void response_norm(call *c)
{
    term *x = c->in[0];
    require_rank(x, "the input", 2, MAX_AXES);
    const int64_t size = integer_attribute(c, "size", 0);
    if (size < 1 || size % 2 == 0)
        refuse(c->graph, "size is %" PRId64 ", not positive and odd", size);
    const primitive_call lrn = {&lrn_forward,
                                {dnnl_forward_inference, dnnl_lrn_across_channels,
                                 .alpha = (float)real_attribute(c, "alpha", 1e-4),
                                 .beta = (float)real_attribute(c, "beta", 0.75),
                                 .k = (float)real_attribute(c, "bias", 1), .local_size = size},
                                DNNL_ARG_DST,
                                {DNNL_ARG_SRC}};
    x = x->shape.rank > 2 + MAX_SPATIAL_RANK
            ? term_regroup(x, 2, x->shape.rank, SHAPE(shape_span(&x->shape, 2, x->shape.rank)))
            : x;
    c->out[0] = term_reshape(term_primitive(&lrn, x->shape, x, NULL), c->in[0]->shape);
}

const onnx_operator norm_operators[] = {
    {"LayerNormalization", 1, "FFf", 3, "axis epsilon stash_type", layer_norm, STANDARDIZE},
    {"RMSNormalization", 23, "FF", 1, "axis epsilon stash_type", layer_norm, DIVIDE_BY_RMS},
    {"SimplifiedLayerNormalization", 1, "FF", 2, "axis epsilon stash_type", layer_norm,
     DIVIDE_BY_RMS},
    {"InstanceNormalization", 6, "FFF", 1, "epsilon", group_norm},
    {"GroupNormalization", 18, "FFF", 1, "epsilon num_groups stash_type", group_norm},
    {"BatchNormalization", 7, "FFFFF", 3, "epsilon momentum spatial=1 training_mode", batch_norm, 0,
     check_batch_norm},
    {"LpNormalization", 1, "F", 1, "axis p=1|2", lp_norm},
    {"MeanVarianceNormalization", 9, "F", 1, "axes", mean_variance_norm},
    {"LRN", 1, "F", 1, "alpha beta bias size", response_norm},
    {0},
};

const onnx_operator microsoft_norm_operators[] = {
    {"EmbedLayerNormalization", 1, "IiHHhHHii", 3, "epsilon mask_index_type", embed_and_normalize},
    {"SkipLayerNormalization", 1, "FFFff", 4, "epsilon", skip_layer_norm, STANDARDIZE,
     check_no_statistics},
    {"SkipSimplifiedLayerNormalization", 1, "FFFf", 4, "epsilon", skip_layer_norm, DIVIDE_BY_RMS,
     check_no_statistics},
    {0},
};
