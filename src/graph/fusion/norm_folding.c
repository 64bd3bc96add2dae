#include "graph/fusion/norm_folding.h"

#include "graph/fusion/rewriting.h"
#include "graph/terms/anchors.h"
#include "graph/terms/evaluate.h"
#include "graph/terms/formulas.h"
#include "graph/terms/views.h"

#include <math.h>

/* A smaller norm takes little longer than its statistics. Narrower
 * products join in chains. Folding copies the weights, and beside larger ones a norm counts little.
 */
enum { FEWEST_ELEMENTS = 1 << 20, SHORTEST_ROW = 257, MOST_WEIGHTS = 3 << 20 };

/* norm(rows) * gain + shift */
struct folded_norm {
    term *norm, *rows;
    term *gain, *shift; /* [1, K], or null */
    double unit;        /* a power of two over twice the largest gain */
};

/* `t` as it is before a cast that does not round. */
static term *under_retyping(term *t)
{
    for (const term *cast; (cast = term_as(t, IR_CAST)) && !cast->p.formula.rounds_to;)
        t = cast->operands[0];
    return term_unshaped(t);
}

/* Steps from `t` to its first operand, if `t` is `op` of that and a constant for each column. */
static term *take_constant(term **t, ir_op op, int64_t columns)
{
    const term *formula = term_as(*t, op);
    term *constant = formula ? column_constant(formula->operands[1], columns) : NULL;
    if (!constant || use_of(formula->operands[0])->users > 1)
        return NULL;
    *t = under_retyping(formula->operands[0]);
    return constant;
}

/* Sums and squares of f16 cannot overflow. And as a product's rounded result, each element is
 * already further off than the next product's sums will be, however large the row's mean is. */
static bool is_product_in_f16(const term *t, dtype narrow_type)
{
    const term_use *u = use_of(t);
    const bool narrows = narrow_type == dnnl_f16 && t->is_activation && !u->keeps_f32 && !u->whole;
    return u->group && u->group->anchor && u->group->anchor->kind == TERM_PRODUCT &&
           (t->type == anydnn_f16 || narrows);
}

static bool find_unit(folded_norm *f)
{
    const double *gains = f->gain ? term_reals(f->gain) : NULL;
    double largest = !gains;
    for (int64_t i = 0; gains && i < term_count(f->gain); i++)
        largest = isfinite(gains[i]) ? fmax(largest, fabs(gains[i])) : INFINITY;
    int exponent = 0;
    frexp(largest, &exponent);
    f->unit = ldexp(2, exponent);
    return largest < 0x1p16 && largest > 0x1p-24;
}

static folded_norm *match_norm(term *t, int64_t length, dtype narrow_type)
{
    folded_norm f = {under_retyping(t)};
    f.shift = take_constant(&f.norm, IR_add, length);
    for (term *gain; (gain = take_constant(&f.norm, IR_mul, length));)
        f.gain = !f.gain                   ? gain
                 : term_is_number(gain, 1) ? f.gain
                                           : term_mul(term_widen(f.gain), gain);
    if (f.norm->kind != TERM_NORMALIZE || f.norm->p.rows.op < STANDARDIZE ||
        f.norm->p.rows.length != length || (f.norm != t && use_of(f.norm)->users > 1))
        return NULL;
    f.rows = under_retyping(f.norm->operands[0]);
    if (f.rows->type != t->type || !is_product_in_f16(f.rows, narrow_type) || !find_unit(&f))
        return NULL;
    folded_norm *found = ALLOCATE(t->graph, folded_norm, 1);
    *found = f;
    return found;
}

static bool may_take_norm(const term *t, dtype narrow_type)
{
    if (t->kind != TERM_PRODUCT || t->operand_count != 2)
        return false;
    const term *a = t->operands[0], *weights = t->operands[1];
    const int64_t k = dim(a, -1);
    return (t->type == anydnn_f16 || (t->type == anydnn_f32 && narrow_type == dnnl_f16)) &&
           !a->is_constant && weights->is_constant && weights->shape.rank == 2 &&
           term_count(weights) <= MOST_WEIGHTS && dim(t, -1) > 1 && k >= SHORTEST_ROW &&
           term_count(a) >= FEWEST_ELEMENTS;
}

static bool is_sum_in_epilogue(const term *t)
{
    const group *g = use_of(t)->group;
    return t->kind == TERM_FORMULA && t->p.formula.op == IR_add && g && g->anchor &&
           g->anchor->kind == TERM_PRODUCT;
}

/* Counts the users that can do without a norm's stored result: products, and residual sums. */
static void count_folding_users(const schedule *s, dtype narrow_type)
{
    for (int i = s->count - 1; i >= 0; i--) {
        term *t = s->terms[i];
        if (!s->is_computed(t))
            continue;
        const bool passes_on =
            term_unshaped(t) != t && use_of(t)->folding_users == use_of(t)->users;
        const int operands = is_sum_in_epilogue(t) ? 2 : passes_on || may_take_norm(t, narrow_type);
        for (int k = 0; k < operands; k++)
            use_of(t->operands[k])->folding_users++;
    }
}

static term *as_rows(const folded_norm *f)
{
    const int64_t length = f->norm->p.rows.length;
    return term_reshape(replacement_of(f->rows), SHAPE(term_count(f->rows) / length, length));
}

static term *statistic(const folded_norm *f, reduction op, float parameter)
{
    term *x = as_rows(f);
    return term_intern(x->graph, &(term){TERM_REDUCE, anydnn_f32, SHAPE(dim(x, 0), 1),
                                         OPERANDS(term_unshaped(x)),
                                         .p.rows = {dim(x, 1), op, parameter, .is_rough = true}});
}

static bool subtracts_mean(const folded_norm *f)
{
    return f->norm->p.rows.op == STANDARDIZE;
}

static term *row_factors(const folded_norm *f)
{
    const float epsilon = f->norm->p.rows.parameter;
    if (!subtracts_mean(f))
        return statistic(f, REDUCE_INVERSE_RMS, epsilon);
    term *variance = statistic(f, REDUCE_VARIANCE, 0);
    term *factors = term_inverse_root(term_plus(variance, epsilon));
    /* A constant row gives exactly the shift, not its product's magnified rounding errors. */
    return epsilon > 0 ? term_select(term_is(IR_ne, variance, 0), factors, term_number(factors, 0))
                       : factors;
}

/* Lines that sum to zero take no notice of the source's mean. Rounding would spoil that, so the
 * first weight of each makes up for the errors of the others. */
static term *centred(term *lines)
{
    const int along_k = 1 << 1;
    lines = term_round_to(term_sub(lines, term_reduce(REDUCE_MEAN, lines, along_k)), anydnn_f16);
    term *rest = term_part(lines, 1, 1, dim(lines, 1) - 1);
    term *first = term_times(term_reduce(REDUCE_SUM, term_widen(rest), along_k), -1);
    return term_concat((term *[]){term_round_to(first, anydnn_f16), rest}, 2, 1);
}

static term *fold_into(const term *product, const folded_norm *f)
{
    term *weights = term_widen(product->operands[1]);
    term *scaled = term_times(f->gain ? term_mul(weights, f->gain) : weights, 1 / f->unit);
    scaled = term_cast(subtracts_mean(f) ? centred(scaled) : scaled, product->type);
    term *x = as_rows(f);
    term *sums =
        term_intern(x->graph, &(term){TERM_PRODUCT, product->type,
                                      SHAPE(dim(x, 0), dim(product, -1)), OPERANDS(x, scaled)});
    sums = term_mul(sums, term_times(row_factors(f), f->unit));
    if (f->shift) {
        term *shifts = term_reduce(REDUCE_SUM, term_mul(weights, f->shift), 1 << 1);
        sums = term_add(sums, term_along(term_cast(shifts, product->type), 2, 1));
    }
    return term_reshape(sums, product->shape);
}

/* For a residual sum, in whose epilogue all this then lies. */
static term *from_statistics(const term *t, const folded_norm *f)
{
    term *x = term_mul(as_rows(f), row_factors(f));
    if (subtracts_mean(f))
        x = term_sub(x, term_mul(statistic(f, REDUCE_MEAN, 0), row_factors(f)));
    x = f->gain ? term_mul(x, f->gain) : x;
    return term_reshape(f->shift ? term_add(x, f->shift) : x, t->shape);
}

static bool was_folded(term *t)
{
    t = term_unshaped(t);
    t = t->kind == TERM_PRODUCT ? term_unshaped(t->operands[0]) : t;
    return !t->is_constant && use_of(t)->folded;
}

/* A bias and a shift become one constant, which spares an epilogue its registers. */
static term *add_with_one_constant(const term *sum)
{
    term *parts[2] = {0}; /* that which varies, and that which does not */
    for (int i = 0; i < 2; i++) {
        term *x = replacement_of(sum->operands[i]);
        const term *inner = term_as(x, IR_add);
        const bool opens = inner && inner->operands[1]->is_constant &&
                           (use_of(sum->operands[i])->users == 1 || was_folded(sum->operands[i]));
        for (int k = 0; k <= opens; k++) {
            term *addend = term_reshape(opens ? inner->operands[k] : x, sum->shape);
            term **part = &parts[addend->is_constant];
            *part = *part ? term_formula(IR_add, sum->type, *part, addend, NULL) : addend;
        }
    }
    return parts[1] ? term_formula(IR_add, sum->type, parts[0], parts[1], NULL) : parts[0];
}

static term *rewritten(term *t)
{
    if (use_of(t)->folded)
        return from_statistics(t, use_of(t)->folded);
    if (was_folded(t) && t->kind == TERM_PRODUCT)
        return fold_into(t, use_of(term_unshaped(t->operands[0]))->folded);
    if (is_sum_in_epilogue(t) && (was_folded(t->operands[0]) || was_folded(t->operands[1])))
        return add_with_one_constant(t);
    return with_replaced_operands(t);
}

bool fold_norms(const schedule *s, dtype narrow_type, term **results, int count)
{
    count_folding_users(s, narrow_type);
    bool has_folded = false;
    for (int i = 0; i < s->count; i++) {
        term *t = s->terms[i];
        if (!s->is_computed(t) || !may_take_norm(t, narrow_type))
            continue;
        term *source = term_unshaped(t->operands[0]);
        term_use *u = use_of(source);
        if (!u->folded && u->folding_users == u->users)
            u->folded = match_norm(source, dim(t->operands[0], -1), narrow_type);
        has_folded |= u->folded != NULL;
    }
    for (int i = 0; i < s->count && has_folded; i++)
        if (s->is_computed(s->terms[i]))
            use_of(s->terms[i])->replacement = rewritten(s->terms[i]);
    for (int i = 0; i < count; i++)
        results[i] = replacement_of(results[i]);
    return has_folded;
}
