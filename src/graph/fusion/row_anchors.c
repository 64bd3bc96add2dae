#include "graph/fusion/row_anchors.h"

#include "graph/terms/formulas.h"
#include "graph/terms/views.h"
#include "ops/norm/moments.h"
#include "ops/norm/rescaling.h"
#include "ops/norm/softmax.h"

enum { MOST_SUMS = IR_MAX_REDUCTIONS / 2 }; /* each has a fallback */

static bool reduces_by(const term *t, reduction op)
{
    return t->kind == TERM_REDUCE && t->p.rows.op == (int)op;
}

/* Whether it follows from the mean and the variance of its rows, or from their squares. */
static bool measures_moments(const term *t)
{
    const int op = t->p.rows.op;
    return t->kind == TERM_NORMALIZE ? op >= STANDARDIZE
                                     : op == REDUCE_MEAN || op >= REDUCE_VARIANCE;
}

static bool subtracts_mean(const term *t)
{
    return t->p.rows.op != (t->kind == TERM_NORMALIZE ? DIVIDE_BY_RMS : REDUCE_INVERSE_RMS);
}

static bool takes_epsilon(const term *t)
{
    return t->kind == TERM_NORMALIZE || t->p.rows.op >= REDUCE_INVERSE_DEVIATION;
}

static term *unwidened_rows(const term *t)
{
    term *rows = t->operands[0];
    const term *cast = term_as(rows, IR_CAST);
    return cast && !cast->p.formula.rounds_to ? term_unshaped(cast->operands[0]) : rows;
}

static bool share_moments(const term *a, const term *b)
{
    return measures_moments(a) && measures_moments(b) && unwidened_rows(a) == unwidened_rows(b) &&
           subtracts_mean(a) == subtracts_mean(b) &&
           (!takes_epsilon(a) || !takes_epsilon(b) || a->p.rows.parameter == b->p.rows.parameter);
}

bool may_share_step(const row_anchors *all, const term *another)
{
    const term *first = all->terms[0];
    if (another->p.rows.length != first->p.rows.length ||
        term_count(another->operands[0]) != term_count(first->operands[0]) ||
        type_is_whole(first->type) || type_is_whole(another->type))
        return false;
    if (reduces_by(first, REDUCE_SUM))
        return reduces_by(another, REDUCE_SUM) && all->count < MOST_SUMS;
    for (int i = 0; i < all->count; i++)
        if (!share_moments(all->terms[i], another))
            return false;
    return true;
}

static void take_moments(expression *e, row_anchors *all)
{
    const term *first = all->terms[0];
    row_facts r = {first->p.rows.length, 0, subtracts_mean(first), has_wide_range(all->range),
                   first->type == anydnn_f64};
    bool has_statistics = false;
    for (int i = 0; i < all->count; i++) {
        r.epsilon = takes_epsilon(all->terms[i]) ? all->terms[i]->p.rows.parameter : r.epsilon;
        has_statistics |= !takes_epsilon(all->terms[i]);
    }
    const ir_value x = all->values[0], rough = r.has_mean ? plain_mean(e, &r, x) : 0;
    moments m = {0};
    const normalizer n = measure_moments_about(e, &r, x, rough, has_statistics ? &m : NULL);
    for (int i = 0; i < all->count; i++) {
        const term *t = all->terms[i];
        if (t->kind == TERM_NORMALIZE)
            all->values[i] = apply_normalizer(e, &r, &n, x);
        else if (takes_epsilon(t))
            all->values[i] = times_unit(e, &n, n.factor);
        else if (reduces_by(t, REDUCE_VARIANCE))
            all->values[i] = m.variance;
        else /* The deviations from an infinite mean make its correction NaN. */
            all->values[i] = expression_apply(e, IR_select, m.mean, rough,
                                              expression_apply(e, IR_eq, m.mean, m.mean));
    }
}

static ir_value reduce_alone(expression *e, const term *t, ir_value x, dtype range)
{
    switch (t->p.rows.op) {
    case REDUCE_MEAN:
        return safe_mean(e, x, range, t->p.rows.length);
    case REDUCE_PRODUCT:
        return type_is_whole(t->type) ? expression_reduce(e, IR_mul, x) : safe_product(e, x);
    case REDUCE_MAX:
        return expression_reduce(e, IR_max, x);
    case REDUCE_MIN:
        return expression_reduce(e, IR_min, x);
    default: {
        const operation_settings s = {.algorithm = dnnl_reduction_norm_lp_sum,
                                      .p = t->p.rows.parameter};
        return safe_norm(e, &s, x, range, t->p.rows.length);
    }
    }
}

void evaluate_row_anchors(expression *e, row_anchors *all)
{
    const term *first = all->terms[0];
    if (reduces_by(first, REDUCE_SUM))
        safe_sums(e, all->values, all->count, all->range);
    else if (measures_moments(first) && (all->count > 1 || !reduces_by(first, REDUCE_MEAN)))
        take_moments(e, all);
    else if (first->kind == TERM_NORMALIZE)
        all->values[0] = softmax_rows(e, all->values[0], first->p.rows.op == LOG_SOFTMAX);
    else
        all->values[0] = reduce_alone(e, first, all->values[0], all->range);
}
