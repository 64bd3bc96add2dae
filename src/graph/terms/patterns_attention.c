#include "core/integers.h"
#include "graph/terms/formulas.h"
#include "graph/terms/patterns.h"
#include "graph/terms/views.h"

#include <math.h>

/* A score that is replaced by this or less might as well have it added. */
static const double HIDES_ANY_SCORE = -1e9;
enum { MOST_STEPS = 8 }; /* between the first product and the softmax */

static term *without_casts(term *t)
{
    for (term *cast; (cast = term_as(t, IR_CAST)) && facts_of(cast->type)->bits >= 16 &&
                     !type_is_whole(cast->type) && !type_is_whole(cast->operands[0]->type);)
        t = cast->operands[0];
    return term_unshaped(t);
}

/* PyTorch gives zeros for a query that sees no key, and so does the step. */
static term *without_nan_guard(term *t)
{
    const term *choice = term_as(t, IR_select);
    const term *is_nan = choice ? term_as(choice->operands[2], IR_ne) : NULL;
    const bool guards = is_nan && term_is_number(choice->operands[0], 0) &&
                        is_nan->operands[0] == choice->operands[1] &&
                        is_nan->operands[1] == choice->operands[1];
    return guards ? choice->operands[1] : t;
}

/* The same where the row's largest score is tested. */
static term *without_empty_row_guard(term *t)
{
    const term *choice = term_as(t, IR_select);
    if (!choice || !term_is_number(choice->operands[0], 0))
        return t;
    term *softmax = choice->operands[1], *test = choice->operands[2];
    if (softmax->kind != TERM_NORMALIZE)
        return t;
    const int64_t length = softmax->p.rows.length;
    const index_map to_rows = map_to_rows(term_count(softmax) / length, length);
    if (test->kind != TERM_VIEW || !map_equal(&test->map, &to_rows))
        return t;
    const term *is_empty = term_as(test->operands[0], IR_eq);
    const term *largest = is_empty ? is_empty->operands[0] : NULL;
    const bool guards = largest && term_is_number(is_empty->operands[1], -INFINITY) &&
                        largest->kind == TERM_REDUCE && largest->p.rows.op == REDUCE_MAX &&
                        largest->operands[0] == softmax->operands[0];
    return guards ? softmax : t;
}

/* select(kept, x / constant, 0) */
static term *without_dropout(term *t, attention_inputs *a, shape scores)
{
    const term *choice = term_as(t, IR_select);
    const term *kept = choice ? term_as(choice->operands[0], IR_div) : NULL;
    if (!kept || !term_is_number(choice->operands[1], 0) ||
        choice->operands[2]->type != anydnn_bool || kept->operands[1]->kind != TERM_FILL ||
        !(kept->operands[1]->p.fill >= 0x1p-24) || term_count(choice) != shape_count(&scores) ||
        term_count(kept) != term_count(choice))
        return t;
    a->kept = term_reshape(choice->operands[2], scores);
    a->kept_scale = 1 / kept->operands[1]->p.fill;
    return kept->operands[0];
}

/* Takes a positive factor or divisor off `t`. */
static term *unscaled(term *t, double *scale)
{
    const term *scaled = term_as(t, IR_mul) ? term_as(t, IR_mul) : term_as(t, IR_div);
    const term *by = scaled ? scaled->operands[1] : NULL;
    if (!by || by->kind != TERM_FILL || !(by->p.fill > 0))
        return NULL;
    *scale *= scaled->p.formula.op == IR_mul ? by->p.fill : 1 / by->p.fill;
    return term_reshape(scaled->operands[0], t->shape);
}

/* Takes off a factor or divisor that is one float, and is known only in a run. */
static term *without_factor(term *t, attention_inputs *a)
{
    const bool divides = t->p.formula.op == IR_div;
    if (a->factor || (t->p.formula.op != IR_mul && !divides) || t->operands[1]->is_constant)
        return NULL;
    term *factor = term_unshaped(term_unbroadcast(t->operands[1]));
    for (const term *cast; (cast = term_as(factor, IR_CAST)) && !cast->p.formula.rounds_to &&
                           facts_of(cast->operands[0]->type)->bits == 16 &&
                           !type_is_whole(cast->operands[0]->type);)
        factor = term_unshaped(term_unbroadcast(cast->operands[0]));
    const element_type type = factor->type;
    if (term_count(factor) != 1 ||
        (type != anydnn_f32 && type != anydnn_f16 && type != anydnn_bf16))
        return NULL;
    a->factor = term_reshape(factor, SHAPE(1));
    a->divides = divides;
    return term_reshape(t->operands[0], t->shape);
}

term *unscaled_under_views(term *t, double *scale)
{
    if (t->kind == TERM_VIEW)
        return term_view(unscaled_under_views(t->operands[0], scale), t->shape, &t->map);
    term *x = unscaled(t, scale);
    return x ? x : t;
}

static void add_mask(attention_inputs *a, term *mask, shape scores)
{
    mask = term_times(term_reshape(mask, scores), a->scale);
    if (a->factor)
        mask = term_binary(a->divides ? IR_div : IR_mul, term_widen(mask), term_widen(a->factor));
    a->mask = a->mask ? term_add(a->mask, mask) : mask;
}

static bool hides(const term *t)
{
    return t->kind == TERM_FILL && t->p.fill <= HIDES_ANY_SCORE;
}

/* Walks back from the softmax to the product, and collects the scale and the masks. */
static term *find_product(term *t, attention_inputs *a, shape scores, int steps)
{
    t = without_casts(t);
    if (t->kind == TERM_PRODUCT)
        return t->operand_count == 2 && dim(t, -1) == scores.dims[3] && dim(t, -2) == scores.dims[2]
                   ? t
                   : NULL;
    if (t->kind != TERM_FORMULA || steps == 0)
        return NULL;
    term *x = unscaled(t, &a->scale);
    if (x || (x = without_factor(t, a)))
        return find_product(x, a, scores, steps - 1);
    for (int side = 0; side < 2 && t->operand_count > 1; side++) {
        attention_inputs tried = *a;
        term *other = t->operands[1 - side];
        if (t->p.formula.op == IR_add) {
            add_mask(&tried, other, scores);
        } else if (t->p.formula.op == IR_select && hides(other)) {
            term *const terms[] = {term_number(other, 0), term_number(other, other->p.fill)};
            term *condition = term_reshape(t->operands[2], scores);
            add_mask(&tried, term_select(condition, terms[side], terms[1 - side]), scores);
        } else {
            continue;
        }
        if ((x = find_product(t->operands[side], &tried, scores, steps - 1))) {
            *a = tried;
            return x;
        }
    }
    return NULL;
}

/* Broadcasts the batch axes to those of `like`, and makes them two. */
static term *as_heads(term *x, shape like, shape scores)
{
    like.dims[like.rank - 2] = dim(x, -2);
    like.dims[like.rank - 1] = dim(x, -1);
    return term_regroup(term_broadcast(x, like), 0, like.rank - 2,
                        SHAPE(scores.dims[0], scores.dims[1]));
}

term *recognize_attention(term *probabilities, term *values, shape result)
{
    const int rank = result.rank;
    const int64_t batch = rank > 3 ? result.dims[0] : 1;
    const shape scores = SHAPE(batch, shape_span(&result, 0, rank - 2) / batch,
                               dim(probabilities, -2), dim(probabilities, -1));
    attention_inputs a = {.scale = 1, -1, -1};
    term *undropped = without_casts(without_dropout(without_casts(probabilities), &a, scores));
    const term *softmax = without_casts(without_empty_row_guard(without_nan_guard(undropped)));
    if (softmax->kind != TERM_NORMALIZE || softmax->p.rows.op != SOFTMAX || softmax->is_constant ||
        softmax->p.rows.length != scores.dims[3] || term_count(softmax) != shape_count(&scores))
        return NULL;
    const term *product = find_product(softmax->operands[0], &a, scores, MOST_STEPS);
    if (!product)
        return NULL;
    a.queries =
        as_heads(unscaled_under_views(product->operands[0], &a.scale), product->shape, scores);
    a.keys = as_heads(unscaled_under_views(product->operands[1], &a.scale), product->shape, scores);
    a.values = as_heads(values, result, scores);
    return attention_is_fused(&a) ? term_reshape(term_attention(a), result) : NULL;
}

static term *transposed(term *x)
{
    return term_move_axis(x, x->shape.rank - 1, x->shape.rank - 2);
}

/* What the gradients' products share. Their tensors still have the axes of the scores. */
typedef struct {
    attention_inputs a;
    shape scores;
    const term *product;   /* of the queries and the keys */
    const term *by_values; /* of the result's gradient and the values */
    term *probabilities, *score_gradient, *logsumexp, *delta;
} backward_pass;

/* Null unless `t` is the same along each row of scores. */
static term *per_query(term *t, shape scores)
{
    t = term_unbroadcast(term_reshape(t, scores));
    scores.dims[3] = 1;
    return dim(t, 3) == 1 ? term_broadcast(t, scores) : NULL;
}

/* exp(scores - logsumexp) * (gradient of the probabilities - delta) */
static bool find_softmax_gradient(backward_pass *b, term *probabilities, term *other)
{
    const term *power = term_as(probabilities, IR_exp), *centred = term_as(other, IR_sub);
    const term *shifted = power ? term_as(power->operands[0], IR_sub) : NULL;
    if (!shifted || !centred || term_count(shifted) != shape_count(&b->scores) ||
        term_count(centred) != term_count(shifted))
        return false;
    b->a = (attention_inputs){.scale = 1, -1, -1};
    b->probabilities = term_unshaped(probabilities);
    b->logsumexp = per_query(shifted->operands[1], b->scores);
    b->delta = per_query(centred->operands[1], b->scores);
    b->product = find_product(shifted->operands[0], &b->a, b->scores, MOST_STEPS);
    b->by_values =
        find_product(without_dropout(centred->operands[0], &b->a, b->scores), &b->a, b->scores, 0);
    return b->logsumexp && b->delta && b->product && b->by_values &&
           shape_equal(&b->product->shape, &b->by_values->shape);
}

/* Walks back from the product that gives the queries' gradient. */
static bool find_backward_pass(backward_pass *b, const term *product)
{
    if (product->kind != TERM_PRODUCT || product->is_constant)
        return false;
    term *t = product->operands[0];
    const int64_t batch = t->shape.rank > 3 ? dim(t, 0) : 1;
    b->scores =
        SHAPE(batch, shape_span(&t->shape, 0, t->shape.rank - 2) / batch, dim(t, -2), dim(t, -1));
    b->score_gradient = t = without_casts(t);
    attention_inputs outer = {.scale = 1};
    term *x = unscaled(t, &outer.scale);
    if (!x && t->kind == TERM_FORMULA)
        x = without_factor(t, &outer);
    const term *both = term_as(x ? x : t, IR_mul);
    return both &&
           (find_softmax_gradient(b, both->operands[0], both->operands[1]) ||
            find_softmax_gradient(b, both->operands[1], both->operands[0])) &&
           outer.scale == b->a.scale && outer.factor == b->a.factor &&
           outer.divides == b->a.divides;
}

/* Takes off a sum over neighbouring heads, whose number goes to `heads`. */
static term *without_sum_of_heads(term *t, int64_t *heads)
{
    *heads = 1;
    t = without_casts(t);
    const term *rows = t->kind == TERM_REDUCE && t->p.rows.op == REDUCE_SUM ? t->operands[0] : NULL;
    if (!rows || rows->kind != TERM_VIEW)
        return t;
    term *product = without_casts(rows->operands[0]);
    if (product->kind != TERM_PRODUCT || term_count(product) != term_count(rows))
        return t;
    const int64_t count = t->p.rows.length, each = dim(product, -2) * dim(product, -1);
    const index_map by_element = {
        SHAPE(term_count(t) / each, each, count), 0, {count * each, 1, each}};
    if (!map_equal(&rows->map, &by_element))
        return t;
    *heads = count;
    return product;
}

/* Whether `t` multiplies `weights`, or with `flips` their transposes, by the matrices `by`. */
static bool weighs(const backward_pass *b, const term *t, const term *weights, bool flips, term *by)
{
    if (t->kind != TERM_PRODUCT || t->operand_count != 2 || transposed(t->operands[1]) != by)
        return false;
    term *x = flips ? transposed(t->operands[0]) : t->operands[0];
    /* The probabilities lose what their gradient did. */
    attention_inputs own = {0};
    term *found = without_casts(x);
    if (weights == b->probabilities)
        found = without_casts(without_dropout(found, &own, b->scores));
    const bool drops_alike =
        weights != b->probabilities || (own.kept == b->a.kept && own.kept_scale == b->a.kept_scale);
    return found == weights && drops_alike && shape_equal(&x->shape, &b->product->shape) &&
           t->shape.rank == x->shape.rank &&
           term_count(t) / dim(t, -1) == term_count(x) / dim(t->operands[0], -1);
}

/* The gradients are in the order of queries, keys and values. */
static bool replace_gradients(term **gradients[3])
{
    backward_pass b = {0};
    int64_t repeats, value_repeats;
    const term *of_queries = without_casts(*gradients[0]);
    const term *of_keys = without_sum_of_heads(*gradients[1], &repeats);
    const term *of_values = without_sum_of_heads(*gradients[2], &value_repeats);
    if (!find_backward_pass(&b, of_queries) || repeats != value_repeats ||
        !weighs(&b, of_queries, b.score_gradient, false, b.product->operands[1]) ||
        !weighs(&b, of_keys, b.score_gradient, true, b.product->operands[0]) ||
        !weighs(&b, of_values, b.probabilities, true, b.by_values->operands[0]))
        return false;
    const shape like = b.product->shape;
    term *keys = as_heads(b.product->operands[1], like, b.scores);
    term *values = as_heads(b.by_values->operands[1], like, b.scores);
    term *result_gradient = as_heads(b.by_values->operands[0], like, b.scores);
    if (count_repeated_heads(keys) % repeats || count_repeated_heads(values) % repeats)
        return false;
    b.a.queries = as_heads(b.product->operands[0], like, b.scores);
    b.a.keys = one_head_in(keys, repeats);
    b.a.values = one_head_in(values, repeats);
    if (!attention_is_fused(&b.a) || result_gradient->type != b.a.queries->type)
        return false;
    for (int i = 0; i < 3; i++)
        if ((*gradients[i])->type != b.a.queries->type)
            return false;
    for (int i = 0; i < 3; i++)
        *gradients[i] = term_reshape(attention_gradient(b.a, ATTENTION_QUERY_GRADIENT + i,
                                                        result_gradient, b.logsumexp, b.delta),
                                     (*gradients[i])->shape);
    return true;
}

void recognize_attention_gradients(term *gradients[3])
{
    for (int first = 0; first < 3; first++)
        for (int turn = 1; turn < 3; turn++)
            if (replace_gradients((term **[]){&gradients[first], &gradients[(first + turn) % 3],
                                              &gradients[(first + 2 * turn) % 3]}))
                return;
}
