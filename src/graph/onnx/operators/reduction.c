#include "graph/onnx/call.h"

#include <float.h>

enum { L1 = REDUCTIONS, L2, SUM_OF_SQUARES, LOG_SUM, LOG_SUM_EXP };

static term *sum_of(ir_op formula, term *x, int axes)
{
    return term_reduce(REDUCE_SUM, term_unary(formula, x), axes);
}

static term *log_sum_exp(term *x, int axes)
{
    const double largest = x->type == anydnn_f64 ? DBL_MAX : FLT_MAX;
    term *peak = term_parametric(IR_clip, term_reduce(REDUCE_MAX, x, axes), -largest, largest);
    return term_add(term_unary(IR_log, sum_of(IR_exp, term_sub(x, peak), axes)), peak);
}

static term *as_reals(term *x)
{
    return type_is_whole(x->type) ? term_cast(x, anydnn_f64) : term_widen(x);
}

static term *reduce_by(int variant, term *x, int axes)
{
    switch (variant) {
    case L1:
        return sum_of(IR_abs, term_widen(x), axes);
    case L2:
        return term_reduce_with(REDUCE_NORM, as_reals(x), axes, 2);
    case SUM_OF_SQUARES:
        return sum_of(IR_square, term_widen(x), axes);
    case LOG_SUM:
        return term_unary(IR_log, term_reduce(REDUCE_SUM, as_reals(x), axes));
    case LOG_SUM_EXP:
        return log_sum_exp(as_reals(x), axes);
    default:
        break;
    }
    if (!type_is_whole(x->type) || variant >= REDUCE_MAX)
        return term_reduce(variant, x, axes);
    term *total = term_reduce(variant == REDUCE_MEAN ? REDUCE_SUM : variant, term_widen(x), axes);
    if (variant != REDUCE_MEAN || term_count(total) == 0)
        return total;
    const int64_t terms = term_count(x) / term_count(total);
    return term_parametric(IR_quotient, total, (double)terms, 0);
}

static term *without_axes(const call *c, term *x, int axes)
{
    shape s = {0};
    for (int axis = 0; axis < x->shape.rank; axis++)
        if (!(axes >> axis & 1))
            s.dims[s.rank++] = dim(x, axis);
    return integer_attribute(c, "keepdims", 1) ? x : term_reshape(x, s);
}

static void reduce(call *c)
{
    term *x = c->in[0];
    int axes = mask_of_axes(c, integers_of(c, "axes", 1), x->shape.rank);
    if (!axes && !integer_attribute(c, "noop_with_empty_axes", 0))
        axes = axes_from(x, 0);
    c->out[0] = without_axes(c, reduce_by(c->variant, x, axes), axes);
}

static void pool_globally(call *c)
{
    require_rank(c->in[0], "the input", 2, MAX_AXES);
    c->out[0] = term_reduce(c->variant, c->in[0], axes_from(c->in[0], 2));
}

/* NaN wins, as it does in the reduction. */
static term *index_of_best(reduction op, term *x, int axis, bool takes_last)
{
    term *is_best = term_compare(IR_eq, x, term_reduce(op, x, 1 << axis));
    if (!type_is_whole(x->type))
        is_best = term_or(is_best, term_compare(IR_ne, x, x));
    term *at = term_indices(x->graph, &x->shape, axis);
    at = term_select(is_best, at, term_number(at, takes_last ? -1 : (double)dim(x, axis)));
    return term_reduce(takes_last ? REDUCE_MAX : REDUCE_MIN, at, 1 << axis);
}

static void find_best(call *c)
{
    const int axis = axis_attribute(c, 0);
    if (dim(c->in[0], axis) == 0)
        refuse(c->graph, "axis %d is empty", axis);
    term *at =
        index_of_best(c->variant, c->in[0], axis, integer_attribute(c, "select_last_index", 0));
    c->out[0] = without_axes(c, at, 1 << axis);
}

enum { HARDMAX = LOG_SOFTMAX + 1 };

/* Before opset 13, a row is all the axes from the given one on. */
static void softmax(call *c)
{
    term *x = c->in[0];
    const int axis = axis_attribute(c, c->opset < 13 ? 1 : -1), rank = x->shape.rank;
    if (c->opset < 13)
        x = term_regroup(x, axis, rank, SHAPE(shape_span(&x->shape, axis, rank)));
    x = c->variant == HARDMAX ? term_compare(IR_eq, index_of_best(REDUCE_MAX, x, axis, false),
                                             term_indices(c->graph, &x->shape, axis))
                              : term_normalize(c->variant, x, 1 << axis, 0);
    c->out[0] = term_reshape(x, c->in[0]->shape);
}

#define REDUCTION(name, inputs, variant)                                          \
    {                                                                             \
        name, 1, inputs, 1, "axes keepdims noop_with_empty_axes", reduce, variant \
    }

const onnx_operator reduction_operators[] = {
    REDUCTION("ReduceSum", "Ni", REDUCE_SUM),
    REDUCTION("ReduceMean", "Ni", REDUCE_MEAN),
    REDUCTION("ReduceProd", "Ni", REDUCE_PRODUCT),
    REDUCTION("ReduceMax", "Ti", REDUCE_MAX),
    REDUCTION("ReduceMin", "Ti", REDUCE_MIN),
    REDUCTION("ReduceL1", "Ni", L1),
    REDUCTION("ReduceL2", "Ni", L2),
    REDUCTION("ReduceSumSquare", "Ni", SUM_OF_SQUARES),
    REDUCTION("ReduceLogSum", "Ni", LOG_SUM),
    REDUCTION("ReduceLogSumExp", "Ni", LOG_SUM_EXP),
    {"GlobalAveragePool", 1, "F", 1, "", pool_globally, REDUCE_MEAN},
    {"GlobalMaxPool", 1, "F", 1, "", pool_globally, REDUCE_MAX},
    {"ArgMax", 1, "N", 1, "axis keepdims select_last_index", find_best, REDUCE_MAX},
    {"ArgMin", 1, "N", 1, "axis keepdims select_last_index", find_best, REDUCE_MIN},
    {"Softmax", 1, "F", 1, "axis", softmax, SOFTMAX},
    {"LogSoftmax", 1, "F", 1, "axis", softmax, LOG_SOFTMAX},
    {"Hardmax", 1, "F", 1, "axis", softmax, HARDMAX},
    {0},
};
