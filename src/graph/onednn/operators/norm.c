/* Softmax and the normalisations. */
#include "graph/onednn/call.h"

#include <math.h>

static int softmax_axes(const op_call *c)
{
    const int64_t axis = attr_integer(c->op, ATTR(axis), c->variant == SOFTMAX ? 1 : -1);
    return 1 << checked_axis(c->graph, axis, c->in[0]->shape.rank);
}

static void softmax(op_call *c)
{
    term *x = term_widen(c->in[0]), *zero = term_number(x, 0);
    const int axes = softmax_axes(c);
    term *y = term_normalize(c->variant, x, axes, 0), *largest = term_reduce(REDUCE_MAX, x, axes);
    term *is_empty = term_is(IR_eq, largest, -INFINITY);
    const bool gives_zeros = attr_is(c->op, ATTR(mode), "inf_as_zero");
    c->out[0] = gives_zeros ? term_select(is_empty, zero, y) : y;
    term *sum = term_reduce(REDUCE_SUM, term_unary(IR_exp, term_sub(x, largest)), axes);
    term *logsumexp = term_add(largest, term_unary(IR_log, sum));
    /* With 0, exp(x - stats) gives an empty row's zeros again. */
    c->out[1] = gives_zeros ? term_select(is_empty, zero, logsumexp) : logsumexp;
}

static void softmax_backward(op_call *c)
{
    term *dy = term_widen(c->in[0]), *y = term_widen(c->in[1]);
    expect_shape(dy, "diff_dst", &y->shape);
    const int axes = softmax_axes(c);
    c->out[0] =
        c->variant == SOFTMAX
            ? term_mul(y, term_sub(dy, term_reduce(REDUCE_SUM, term_mul(dy, y), axes)))
            : term_sub(dy, term_mul(term_unary(IR_exp, y), term_reduce(REDUCE_SUM, dy, axes)));
}

static float epsilon_of(const op_call *c)
{
    return (float)attr_real(c->op, ATTR(epsilon), 1e-5);
}

static term *inverse_deviation(const op_call *c, term *variance)
{
    return term_inverse_root(term_plus(term_widen(variance), epsilon_of(c)));
}

static term *affine(term *x, term *scale, term *shift)
{
    x = scale ? term_mul(x, scale) : x;
    return shift ? term_add(x, shift) : x;
}

static void find_moments(term *x, int axes, term *moments[2])
{
    moments[0] = term_reduce(REDUCE_MEAN, x, axes);
    moments[1] = term_reduce(REDUCE_VARIANCE, x, axes);
}

/* These two give null for an absent input. */

static term *per_channel(const op_call *c, int index)
{
    term *values = c->in[index];
    return values ? term_per_axis(term_widen(values), c->in[0], axis_of_channels(c, c->in[0]))
                  : NULL;
}

static term *per_column(const op_call *c, int index, int first)
{
    const shape *s = &c->in[0]->shape;
    term *values = c->in[index];
    if (!values || !attr_flag(c->op, ATTR(use_affine), true))
        return NULL;
    shape row = *s;
    for (int axis = 0; axis < first; axis++)
        row.dims[axis] = 1;
    return term_count(values) == shape_count(&row) ? term_reshape(values, row)
                                                   : term_broadcast(values, *s);
}

static int first_norm_axis(const op_call *c)
{
    return checked_axis(c->graph, attr_integer(c->op, ATTR(begin_norm_axis), -1),
                        c->in[0]->shape.rank);
}

static void layer_norm(op_call *c)
{
    term *x = term_widen(c->in[0]);
    const int first = first_norm_axis(c), axes = axes_from(x, first);
    c->out[0] = affine(term_normalize(c->variant, x, axes, epsilon_of(c)), per_column(c, 1, first),
                       per_column(c, 2, first));
    find_moments(x, axes, &c->out[1]);
    for (int i = 1; i < 3; i++)
        c->out[i] = term_regroup(c->out[i], first, x->shape.rank, (shape){0});
}

static void group_norm(op_call *c)
{
    term *x = to_channels_first(c, term_widen(c->in[0]));
    const int64_t groups = attr_integer(c->op, ATTR(groups), 1);
    if (groups < 1 || dim(x, 1) % groups)
        refuse(c->graph, "%" PRId64 " channels do not make %" PRId64 " groups", dim(x, 1), groups);
    term *grouped = term_regroup(x, 1, 2, SHAPE(groups, dim(x, 1) / groups));
    const int axes = axes_from(grouped, 2);
    term *y = term_normalize(STANDARDIZE, grouped, axes, epsilon_of(c));
    y = from_channels_first(c, term_reshape(y, x->shape));
    c->out[0] = attr_flag(c->op, ATTR(use_affine), true)
                    ? affine(y, per_channel(c, 1), per_channel(c, 2))
                    : y;
    find_moments(grouped, axes, &c->out[1]);
    for (int i = 1; i < 3; i++)
        c->out[i] = term_reshape(c->out[i], SHAPE(dim(x, 0), groups));
}

static void batch_norm_inference(op_call *c)
{
    term *factor = term_mul(per_channel(c, 1), inverse_deviation(c, per_channel(c, 4)));
    c->out[0] =
        affine(term_sub(term_widen(c->in[0]), per_channel(c, 3)), factor, per_channel(c, 2));
}

static int all_but_channels(const op_call *c)
{
    return axes_from(c->in[0], 0) & ~(1 << axis_of_channels(c, c->in[0]));
}

static void batch_norm_training(op_call *c)
{
    term *x = term_widen(c->in[0]), *moments[2];
    const int axes = all_but_channels(c);
    find_moments(x, axes, moments);
    c->out[0] = affine(term_normalize(STANDARDIZE, x, axes, epsilon_of(c)), per_channel(c, 3),
                       per_channel(c, 4));
    const double momentum = attr_real(c->op, ATTR(momentum), 0.5);
    for (int i = 0; i < 2; i++) {
        term *old = term_times(per_channel(c, 1 + i), momentum);
        c->out[1 + i] = term_along(term_add(old, term_times(moments[i], 1 - momentum)), 1, 0);
        c->out[3 + i] = term_along(moments[i], 1, 0);
    }
}

/* The statistics were taken over `axes`, and the scale is shared along `shared_axes`. */
static void norm_gradients(op_call *c, term *moments[2], term *scale, int axes, int shared_axes)
{
    term *x = term_widen(c->in[0]), *dy = term_widen(c->in[1]);
    expect_shape(dy, "diff_dst", &x->shape);
    term *factor = inverse_deviation(c, moments[1]);
    term *standard = term_mul(term_sub(x, moments[0]), factor), *scaled = affine(dy, scale, NULL);
    term *along = term_mul(standard, term_reduce(REDUCE_MEAN, term_mul(scaled, standard), axes));
    term *centred = term_sub(scaled, term_reduce(REDUCE_MEAN, scaled, axes));
    c->out[0] = term_mul(term_sub(centred, along), factor);
    c->out[1] = term_reduce(REDUCE_SUM, term_mul(dy, standard), shared_axes);
    c->out[2] = term_reduce(REDUCE_SUM, dy, shared_axes);
    for (int i = 1; i < 3; i++)
        c->out[i] =
            c->in[4] ? term_reshape(c->out[i], c->in[4]->shape) : term_along(c->out[i], 1, 0);
}

static void batch_norm_backward(op_call *c)
{
    const int axes = all_but_channels(c);
    norm_gradients(c, (term *[]){per_channel(c, 2), per_channel(c, 3)}, per_channel(c, 4), axes,
                   axes);
}

static void layer_norm_backward(op_call *c)
{
    const term *x = c->in[0];
    const int first = first_norm_axis(c), axes = axes_from(x, first);
    shape rows = x->shape;
    for (int axis = first; axis < rows.rank; axis++)
        rows.dims[axis] = 1;
    term *moments[] = {term_reshape(c->in[2], rows), term_reshape(c->in[3], rows)};
    norm_gradients(c, moments, per_column(c, 4, first), axes, axes_from(x, 0) & ~axes);
}

static status check_statistics(const graph_op *op)
{
    return attr_flag(op, ATTR(keep_stats), true) && op->output_count != 3
               ? malformed("keep_stats needs outputs for the mean and the variance")
               : dnnl_success;
}

const op_schema norm_schemas[] = {
    {OP(softmax), "F", "Ff", "", softmax, SOFTMAX, "none inf_as_zero"},
    {OP(log_softmax), "T", "T", "", softmax, LOG_SOFTMAX},
    {OP(softmax_backward), "TT", "F", "", softmax_backward, SOFTMAX},
    {OP(log_softmax_backward), "TT", "T", "", softmax_backward, LOG_SOFTMAX},
    {OP(layer_norm), "Tff", "Tff", "", layer_norm, STANDARDIZE, .check = check_statistics},
    {OP(rms_norm), "Tf", "T", "", layer_norm, DIVIDE_BY_RMS},
    {OP(group_norm), "Tff", "Tff", "groups", group_norm, .check = check_statistics},
    {OP(layer_norm_backward), "TTFFff", "Tff", "", layer_norm_backward},
    {OP(batch_norm_inference), "TFFFF", "T", "epsilon", batch_norm_inference},
    {OP(batch_norm_forward_training), "TFFff", "TFFFF", "epsilon", batch_norm_training},
    {OP(batch_norm_backward), "TTFFf", "Tff", "epsilon", batch_norm_backward},
    {0},
};
