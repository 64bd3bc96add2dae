#include "support/accuracy.h"

#include "support/elements.h"
#include "support/family.h"

#include <math.h>

/* A few f32 roundings, the reference's among them. */
static const double ROUNDING = 0x1p-22;

static double largest(const operand *o)
{
    return fmax(fabs(o->values.low), fabs(o->values.high));
}

static double root_mean_square(const operand *o)
{
    const double low = o->values.low, high = o->values.high;
    return sqrt((low * low + low * high + high * high) / 3);
}

static double worst_error(accuracy a)
{
    return a.absolute + (a.relative ? a.relative * a.magnitude : 0);
}

bool accuracy_is_exact(accuracy a)
{
    return a.absolute == 0 && a.relative == 0;
}

/* After multiplying by at most `factor` and adding at most `term`. */
static accuracy affine(const problem *p, accuracy in, double factor, double term)
{
    accuracy out = {in.magnitude * factor + term, worst_error(in) * factor};
    if (!p->dyadic || !accuracy_is_exact(in))
        out.absolute += ROUNDING * out.magnitude;
    return out;
}

accuracy accuracy_of_input(const problem *p, int key)
{
    return (accuracy){largest(problem_operand(p, key))};
}

accuracy accuracy_of_products(const problem *p, int64_t depth)
{
    return accuracy_of_products_of(p, DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, depth);
}

accuracy accuracy_of_layer_gradients(const problem *p)
{
    if (p->propagation == dnnl_backward_data)
        return accuracy_of_products_of(p, DNNL_ARG_DIFF_DST, DNNL_ARG_WEIGHTS,
                                       operand_elements(problem_operand(p, DNNL_ARG_WEIGHTS)) /
                                           problem_result(p)->dims[1]);
    const operand *gradient = problem_operand(p, DNNL_ARG_DIFF_DST);
    return accuracy_of_products_of(p, DNNL_ARG_SRC, DNNL_ARG_DIFF_DST,
                                   operand_elements(gradient) / gradient->dims[1]);
}

accuracy accuracy_of_products_of(const problem *p, int first, int second, int64_t depth)
{
    const operand *src = problem_operand(p, first), *weights = problem_operand(p, second);
    /* The weights have mean zero, so the sum is a random walk. Bounds from the sum of absolute
     * values would be loose enough to hide a whole term. */
    const double terms = fmax(1, depth);
    accuracy sum = {6 * sqrt(terms) * root_mean_square(src) * root_mean_square(weights)};
    if (p->dyadic || element_is_integer(src->type))
        return sum;
    /* Rounding errors are a random walk too. Matrix units truncate, so theirs add up. */
    const bool strict_f32 = src->type == dnnl_f32 && p->fpmath == dnnl_fpmath_mode_strict;
    sum.absolute = sum.magnitude * 0x1p-24 * (4 + sqrt(terms) + (strict_f32 ? 0 : terms / 8));
    if (src->type == dnnl_f32 && !strict_f32)
        sum.absolute += sum.magnitude * 0x1p-9;
    return sum;
}

double eltwise_max_slope(const post_op *function)
{
    switch (function->algorithm) {
    case dnnl_eltwise_square:
    case dnnl_eltwise_sqrt:
    case dnnl_eltwise_sqrt_use_dst_for_bwd:
    case dnnl_eltwise_exp:
    case dnnl_eltwise_exp_use_dst_for_bwd:
    case dnnl_eltwise_log:
    case dnnl_eltwise_pow:
    case dnnl_eltwise_round:
        return INFINITY;
    case dnnl_eltwise_hardswish:
        return 2 + fabsf(function->beta);
    default:
        return fmax(1.25, fabsf(function->alpha));
    }
}

accuracy accuracy_after_eltwise(const problem *p, accuracy in, const post_op *function)
{
    const double slope = eltwise_max_slope(function);
    switch (function->algorithm) {
    case dnnl_eltwise_abs:
    case dnnl_eltwise_round:
        return in;
    case dnnl_eltwise_clip:
    case dnnl_eltwise_clip_v2:
    case dnnl_eltwise_clip_v2_use_dst_for_bwd:
        return (accuracy){fmaxf(fabsf(function->alpha), fabsf(function->beta)), worst_error(in)};
    case dnnl_eltwise_relu:
    case dnnl_eltwise_relu_use_dst_for_bwd:
    case dnnl_eltwise_linear:
        return affine(p, in, slope, fabsf(function->beta));
    default:
        /* The absolute part is for formulas that cancel, as 1 + erf(x) does. */
        return (accuracy){in.magnitude * slope + 2,
                          0x1p-19 + (accuracy_is_exact(in) ? 0 : worst_error(in) * slope), 0x1p-18};
    }
}

accuracy accuracy_after_binary(const problem *p, accuracy in, dnnl_alg_kind_t algorithm,
                               const operand *other)
{
    switch (algorithm) {
    case dnnl_binary_add:
    case dnnl_binary_sub:
        return affine(p, in, 1, largest(other));
    case dnnl_binary_mul:
        return affine(p, in, largest(other), 0);
    case dnnl_binary_div:
        return (accuracy){in.magnitude / other->values.low, worst_error(in) / other->values.low,
                          2 * ROUNDING};
    default:
        return (accuracy){fmax(in.magnitude, fmax(1, largest(other))), worst_error(in)};
    }
}

static accuracy after_post_op(const problem *p, accuracy in, int index)
{
    const post_op *entry = &p->post_ops[index];
    switch (entry->kind) {
    case dnnl_eltwise:
        return accuracy_after_eltwise(p, in, entry);
    case dnnl_binary:
        return accuracy_after_binary(p, in, entry->algorithm,
                                     problem_operand(p, post_op_key(index, DNNL_ARG_SRC_1)));
    case dnnl_prelu:
        return affine(
            p, in, fmax(1, largest(problem_operand(p, post_op_key(index, DNNL_ARG_WEIGHTS)))), 0);
    default:
        return affine(p, in, 1, fabsf(entry->alpha) * largest(problem_operand(p, DNNL_ARG_DST)));
    }
}

accuracy problem_accuracy(const problem *p)
{
    const operand *src_scales = problem_operand(p, DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC);
    const operand *weights_scales = problem_operand(p, DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS);
    const operand *dst_scales = problem_operand(p, DNNL_ARG_ATTR_SCALES | DNNL_ARG_DST);
    const operand *bias = problem_operand(p, DNNL_ARG_BIAS);

    accuracy a = p->family->accuracy(p);
    if (src_scales)
        a = affine(p, a, largest(src_scales), 0);
    if (weights_scales)
        a = affine(p, a, largest(weights_scales), 0);
    if (bias)
        a = affine(p, a, 1, largest(bias));
    for (int i = 0; i < p->post_op_count; i++)
        a = after_post_op(p, a, i);
    if (dst_scales) {
        a.absolute /= dst_scales->values.low;
        a.magnitude /= dst_scales->values.low;
        a.relative += p->dyadic ? 0 : 2 * ROUNDING;
    }
    return a;
}
