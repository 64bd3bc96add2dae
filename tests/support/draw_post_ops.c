#include "support/accuracy.h"
#include "support/draw.h"

#include <math.h>

static float draw_quarters(generator *d, int low, int high)
{
    return (float)rng_between(&d->form, low, high) / 4;
}

post_op draw_eltwise_function(generator *d, uint64_t turn)
{
    enum {
        PLAIN = dnnl_eltwise_hardswish - dnnl_eltwise_relu + 1,
        ALL = PLAIN + dnnl_eltwise_clip_v2_use_dst_for_bwd - dnnl_eltwise_relu_use_dst_for_bwd + 1,
    };
    const int index = turn % ALL;
    post_op f = {dnnl_eltwise, index < PLAIN ? dnnl_eltwise_relu + index
                                             : dnnl_eltwise_relu_use_dst_for_bwd + index - PLAIN};
    switch (f.algorithm) {
    case dnnl_eltwise_relu:
    case dnnl_eltwise_relu_use_dst_for_bwd:
        f.alpha = ONE_OF(&d->form, 0, 0, 1, 3) / 2.0f;
        break;
    case dnnl_eltwise_elu:
    case dnnl_eltwise_elu_use_dst_for_bwd:
    case dnnl_eltwise_swish:
        f.alpha = draw_quarters(d, 1, 8);
        break;
    case dnnl_eltwise_soft_relu:
        f.alpha = ONE_OF(&d->form, -1, 1, 1, 2);
        break;
    case dnnl_eltwise_linear:
        f.alpha = ONE_OF(&d->form, -3, 1, 4) / 2.0f;
        f.beta = draw_quarters(d, -4, 4);
        break;
    case dnnl_eltwise_hardsigmoid:
    case dnnl_eltwise_hardswish:
        f.alpha = 1.0f / rng_between(&d->form, 2, 6);
        f.beta = draw_quarters(d, 1, 3);
        break;
    case dnnl_eltwise_clip:
    case dnnl_eltwise_clip_v2:
    case dnnl_eltwise_clip_v2_use_dst_for_bwd:
        f.alpha = draw_quarters(d, -12, 0);
        f.beta = draw_quarters(d, 2, 24);
        break;
    case dnnl_eltwise_pow:
        f.alpha = draw_quarters(d, 1, 8);
        f.beta = ONE_OF(&d->form, -2, 0, 1, 2, 3, 4, 6) / 2.0f;
        break;
    default:
        break;
    }
    return f;
}

static void append(problem *p, post_op entry)
{
    p->post_ops[p->post_op_count++] = entry;
}

static void append_prelu(problem *p, generator *d, const operand *dst)
{
    const int mask = draw_broadcast_mask(d, dst->rank);
    dnnl_dims_t dims;
    masked_dims(dst, mask, dims);
    operand *slopes =
        add_operand(p, post_op_key(p->post_op_count, DNNL_ARG_WEIGHTS), dnnl_f32, dst->rank, dims);
    slopes->mask = mask;
    slopes->layout_is_fixed = true;
    lay_out(d, slopes, CHANNELS_LAST);
    append(p, (post_op){dnnl_prelu});
}

static void append_binary(problem *p, generator *d, const operand *dst, bool exact)
{
    dnnl_alg_kind_t algorithm = rng_between(&d->form, dnnl_binary_add, dnnl_binary_select);
    const bool compares = algorithm >= dnnl_binary_ge && algorithm <= dnnl_binary_ne;
    if (compares && (!exact || rng_percent(&d->form, 50)))
        algorithm = ONE_OF(&d->form, dnnl_binary_add, dnnl_binary_mul);
    draw_binary_operands(p, d, algorithm, post_op_key(p->post_op_count, 0), dst);
    append(p, (post_op){dnnl_binary, algorithm});
}

void draw_post_ops(problem *p, generator *d, post_op_kinds kinds)
{
    const operand *dst = problem_operand(p, DNNL_ARG_DST);
    const bool may_sum = kinds >= UP_TO_SUM && !problem_operand(p, DNNL_ARG_SRC)->in_place;
    for (int64_t left = ONE_OF(&d->form, 0, 0, 1, 1, 2, 3); left > 0; left--) {
        /* Steep functions and comparisons would turn a rounding error into a wrong answer. */
        const bool exact = accuracy_is_exact(problem_accuracy(p));
        const int64_t choice = rng_between(&d->form, 0, 9);
        if (choice < 2 && may_sum && !problem_has_sum(p))
            append(p, (post_op){dnnl_sum, .alpha = ONE_OF(&d->form, 2, 2, 1, -3) / 2.0f});
        else if (choice == 2 && kinds >= UP_TO_PRELU)
            append_prelu(p, d, dst);
        else if (choice < 6 || kinds < UP_TO_ELTWISE)
            append_binary(p, d, dst, exact);
        else {
            post_op function = draw_eltwise_function(d, rng_next(&d->form));
            if (isinf(eltwise_max_slope(&function)) && !(exact && left == 1))
                function = (post_op){dnnl_eltwise, dnnl_eltwise_relu};
            /* A pole would show the sign of a zero, which implementations may differ in. */
            if (function.algorithm == dnnl_eltwise_pow)
                function.beta = fabsf(function.beta);
            append(p, function);
        }
    }
}

void draw_network_post_ops(problem *p, generator *d)
{
    if (rng_percent(&d->form, 15)) {
        draw_post_ops(p, d, UP_TO_PRELU);
        return;
    }
    const operand *dst = problem_operand(p, DNNL_ARG_DST);
    const int64_t residual = rng_between(&d->form, 0, 4);
    if (residual == 0)
        append(p, (post_op){dnnl_sum, .alpha = ONE_OF(&d->form, 2, 2, 1) / 2.0f});
    if (residual == 1) {
        add_operand(p, post_op_key(0, DNNL_ARG_SRC_1), dst->type, dst->rank, dst->dims)->layout =
            dst->layout;
        append(p, (post_op){dnnl_binary, dnnl_binary_add});
    }
    if (rng_percent(&d->form, 45))
        append(p, (post_op){dnnl_eltwise, ONE_OF(&d->form, dnnl_eltwise_relu, dnnl_eltwise_relu,
                                                 dnnl_eltwise_gelu_erf, dnnl_eltwise_gelu_tanh)});
}
