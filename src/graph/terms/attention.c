#include "graph/terms/attention.h"

#include "core/integers.h"
#include "graph/terms/anchors.h"
#include "graph/terms/evaluate.h"
#include "graph/terms/formulas.h"
#include "graph/terms/patterns.h"
#include "graph/terms/views.h"
#include "ir/host_scalars.h"
#include "ir/logsumexp.h"

#include <float.h>
#include <math.h>
#include <string.h>

static shape shape_of_scores(const attention_inputs *a)
{
    return SHAPE(dim(a->queries, 0), dim(a->queries, 1), dim(a->queries, 2), dim(a->keys, 2));
}

static void check_heads(const attention_inputs *a)
{
    const term *q = a->queries, *k = a->keys, *v = a->values;
    if (dim(q, 0) != dim(k, 0) || dim(k, 0) != dim(v, 0) || dim(k, 1) != dim(v, 1) ||
        dim(k, 1) == 0 || dim(q, 1) % dim(k, 1) || dim(k, 2) != dim(v, 2) || dim(q, 3) != dim(k, 3))
        refuse(q->graph, "queries of %s, keys of %s and values of %s do not go together",
               shape_print(&q->shape).text, shape_print(&k->shape).text,
               shape_print(&v->shape).text);
}

bool attention_is_fused(const attention_inputs *a)
{
    const element_type type = a->queries->type;
    return (type == anydnn_f32 || type == anydnn_f16 || type == anydnn_bf16) &&
           a->keys->type == type && a->values->type == type && a->scale >= FLT_MIN &&
           a->scale <= FLT_MAX && term_count(a->keys) && term_count(a->values) &&
           max64(dim(a->keys, 3), dim(a->values, 3)) <= MAX_HEAD_SIZE &&
           dim(a->queries, 1) * max64(dim(a->queries, 2), dim(a->keys, 2)) <= MAX_SEQUENCE_LENGTH;
}

/* The queries of the heads that share a key head become one matrix. */
static term *times_shared(term *x, term *shared)
{
    const int64_t rows = dim(x, 1) / dim(shared, 1) * dim(x, 2);
    term *product = term_product(term_regroup(x, 1, 3, SHAPE(dim(shared, 1), rows)), shared);
    return term_regroup(product, 1, 3, SHAPE(dim(x, 1), dim(x, 2)));
}

term *attention_scores(const attention_inputs *a)
{
    check_heads(a);
    term *keys = term_move_axis(term_widen(a->keys), 3, 2);
    return term_times(times_shared(term_widen(a->queries), keys), a->scale);
}

term *attention_masked(const attention_inputs *a, term *scores)
{
    term_graph *g = scores->graph;
    const shape s = scores->shape;
    if (a->mask)
        scores = term_add(scores, term_broadcast(a->mask, s));
    term *length = a->lengths ? term_along(term_widen(a->lengths), 4, 0)
                              : term_fill(g, anydnn_s64, (shape){0}, (double)s.dims[3]);
    term *key = term_indices(g, &s, 3), *hidden = term_number(scores, -INFINITY);
    term *ahead =
        term_sub(term_plus(key, (double)s.dims[2]), term_add(length, term_indices(g, &s, 2)));
    if (a->lengths)
        scores = term_select(term_compare(IR_lt, key, length), scores, hidden);
    if (a->before >= 0)
        scores = term_select(term_is(IR_ge, ahead, -(double)a->before), scores, hidden);
    return a->after >= 0 ? term_select(term_is(IR_le, ahead, (double)a->after), scores, hidden)
                         : scores;
}

/* A query that sees no key has no probabilities. */
term *attention_softmax(term *masked)
{
    term *sees_any = term_is(IR_ne, term_reduce(REDUCE_MAX, masked, 1 << 3), -INFINITY);
    return term_select(sees_any, term_normalize(SOFTMAX, masked, 1 << 3, 0),
                       term_number(masked, 0));
}

term *attention_result(const attention_inputs *a, term *probabilities)
{
    term *values = term_cast(a->values, probabilities->type);
    return term_narrow(times_shared(probabilities, values), a->queries->type);
}

/* Whether a constant mask is zero for the keys up to `after` past a query, and hides the rest. */
static bool is_window(term *mask, const shape *scores, int64_t after)
{
    static const double LOWEST_F16 = -65504;
    term_graph *g = mask->graph;
    term *differs = term_is(IR_ne, mask, 0);
    if (after >= 0) {
        term *ahead = term_sub(term_indices(g, scores, 3), term_indices(g, scores, 2));
        const int64_t past = scores->dims[3] - scores->dims[2];
        differs = term_select(term_is(IR_le, ahead, (double)(past + after)), differs,
                              term_is(IR_eq, term_is(IR_le, mask, LOWEST_F16), 0));
    }
    return term_integers(term_reduce(REDUCE_MAX, differs, axes_from(differs, 0)))[0] == 0;
}

/* Exporters spell out masks that are causal, or that hide nothing. */
static void simplify_mask(attention_inputs *a, const shape *scores)
{
    a->mask = term_unbroadcast(term_broadcast(a->mask, *scores));
    if (a->mask->type == anydnn_f64)
        a->mask = term_cast(a->mask, anydnn_f32);
    if (!a->mask->is_constant)
        return;
    const bool may_be_causal =
        !a->lengths && dim(a->mask, 2) > 1 && scores->dims[2] <= scores->dims[3];
    if (is_window(a->mask, scores, -1)) {
        a->mask = NULL;
    } else if (may_be_causal && is_window(a->mask, scores, 0)) {
        a->mask = NULL;
        a->after = 0;
    }
}

int64_t count_repeated_heads(const term *heads)
{
    shape split = heads->shape;
    index_map m;
    if (heads->kind != TERM_VIEW || !map_refine(&heads->map, &split, 2) ||
        !map_over(&heads->map, &split, &m) || m.strides[split.rank - 3] != 0)
        return 1;
    return gcd64(split.dims[split.rank - 3], dim(heads, 1));
}

term *one_head_in(term *heads, int64_t repeats)
{
    return term_slice(heads, 1, 0, dim(heads, 1) / repeats, repeats);
}

/* The description of a step's terms, but for their output. */
static term describe(attention_inputs a)
{
    const shape s = shape_of_scores(&a);
    if (a.mask)
        simplify_mask(&a, &s);
    const int64_t before = a.before < 0 ? s.dims[3] : min64(a.before, s.dims[3]);
    const int64_t after = a.after < 0 ? s.dims[2] : min64(a.after, s.dims[2]);
    term_graph *g = a.queries->graph;
    term *const given[ATTENTION_OPERANDS] = {a.queries, a.keys,   a.values, a.mask,
                                             a.lengths, a.factor, a.kept};
    term **operands = memcpy(ALLOCATE(g, term *, ATTENTION_OPERANDS), given, sizeof given);
    return (term){TERM_ATTENTION, .operand_count = ATTENTION_OPERANDS, operands,
                  .p.attention = {before, after, a.scale, a.kept_scale, a.divides}, .graph = g};
}

term *attention_output(const term *t, attention_view which)
{
    const term *queries = t->operands[OF_QUERIES];
    term output = {TERM_ATTENTION,   queries->type, queries->shape,
                   t->operand_count, t->operands,   t->p};
    output.p.attention.output = which;
    if (which == ATTENTION_RESULT) {
        output.shape.dims[3] = dim(t->operands[OF_VALUES], 3);
    } else if (which == ATTENTION_WORKSPACE) {
        output.shape.dims[3] = WORKSPACE_PER_QUERY;
        output.type = anydnn_f32;
    } else {
        output.shape = t->operands[which - ATTENTION_QUERY_GRADIENT]->shape;
    }
    return term_intern(t->graph, &output);
}

/* Scaled queries would keep their product from joining those of the keys and the values. A power of
 * two gives the same scores wherever it is applied. */
static void take_scale_of_queries(attention_inputs *a)
{
    double factor = 1;
    attention_inputs moved = *a;
    moved.queries = unscaled_under_views(a->queries, &factor);
    moved.scale *= factor;
    if (factor < 1 && frexp(factor, &(int){0}) == 0.5 && attention_is_fused(&moved))
        *a = moved;
}

term *term_attention(attention_inputs a)
{
    check_heads(&a);
    take_scale_of_queries(&a);
    if (!attention_is_fused(&a))
        return attention_result(&a, attention_softmax(attention_masked(&a, attention_scores(&a))));
    const int64_t repeats = gcd64(count_repeated_heads(a.keys), count_repeated_heads(a.values));
    a.keys = one_head_in(a.keys, repeats);
    a.values = one_head_in(a.values, repeats);
    const term common = describe(a);
    return attention_output(&common, ATTENTION_RESULT);
}

term *attention_logsumexp(const term *t, double if_empty)
{
    term *workspace = attention_output(t, ATTENTION_WORKSPACE);
    term *shifted = term_part(workspace, 3, AT_LOGSUMEXP, 1);
    return term_select(term_is(IR_eq, shifted, INFINITY), term_number(shifted, if_empty),
                       term_add(shifted, term_part(workspace, 3, AT_SHIFT, 1)));
}

/* x^T y for each head, summed over the heads that share a key head. */
static term *sum_over_queries(const attention_inputs *a, term *x, term *y)
{
    const shape rows = SHAPE(dim(a->keys, 1), dim(x, 1) / dim(a->keys, 1) * dim(x, 2));
    return term_product(term_move_axis(term_regroup(x, 1, 3, rows), 3, 2),
                        term_regroup(term_widen(y), 1, 3, rows));
}

static term *gradient_in_pieces(const attention_inputs *a, attention_view which,
                                term *result_gradient, term *delta)
{
    term *p = attention_softmax(attention_masked(a, attention_scores(a)));
    if (which == ATTENTION_VALUE_GRADIENT)
        return sum_over_queries(a, p, result_gradient);
    term *dp =
        times_shared(term_widen(result_gradient), term_move_axis(term_widen(a->values), 3, 2));
    term *ds = term_times(term_mul(p, term_sub(dp, delta)), a->scale);
    return which == ATTENTION_QUERY_GRADIENT ? times_shared(ds, term_widen(a->keys))
                                             : sum_over_queries(a, ds, a->queries);
}

term *attention_gradient(attention_inputs a, attention_view which, term *result_gradient,
                         term *logsumexp, term *delta)
{
    if (!attention_is_fused(&a))
        return term_narrow(gradient_in_pieces(&a, which, result_gradient, delta), a.queries->type);
    const term common = describe(a);
    /* A mask may make it large, and only the shift is subtracted exactly. */
    const int place = common.operands[OF_MASK] ? AT_SHIFT : AT_LOGSUMEXP;
    term *is_place =
        term_is(IR_eq, term_positions(common.graph, SHAPE(WORKSPACE_PER_QUERY)), place);
    logsumexp = term_widen(logsumexp);
    common.operands[OF_WORKSPACE] = term_select(is_place, logsumexp, term_number(logsumexp, 0));
    common.operands[OF_RESULT_GRADIENT] = result_gradient;
    common.operands[OF_DELTA] = delta;
    return attention_output(&common, which);
}
