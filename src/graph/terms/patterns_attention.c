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

static term *unscaled_under_views(term *t, double *scale)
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

/* How many neighbouring heads are copies of one. */
static int64_t count_repeats(const term *heads)
{
    shape split = heads->shape;
    index_map m;
    if (heads->kind != TERM_VIEW || !map_refine(&heads->map, &split, 2) ||
        !map_over(&heads->map, &split, &m) || m.strides[split.rank - 3] != 0)
        return 1;
    return gcd64(split.dims[split.rank - 3], dim(heads, 1));
}

static term *one_in(term *heads, int64_t repeats)
{
    return term_slice(heads, 1, 0, dim(heads, 1) / repeats, repeats);
}

term *recognize_attention(term *probabilities, term *values, shape result)
{
    const term *softmax =
        without_casts(without_empty_row_guard(without_nan_guard(without_casts(probabilities))));
    const int rank = result.rank;
    const int64_t batch = rank > 3 ? result.dims[0] : 1;
    const shape scores = SHAPE(batch, shape_span(&result, 0, rank - 2) / batch,
                               dim(probabilities, -2), dim(probabilities, -1));
    if (softmax->kind != TERM_NORMALIZE || softmax->p.rows.op != SOFTMAX || softmax->is_constant ||
        softmax->p.rows.length != scores.dims[3] || term_count(softmax) != shape_count(&scores))
        return NULL;
    attention_inputs a = {.scale = 1, -1, -1};
    const term *product = find_product(softmax->operands[0], &a, scores, MOST_STEPS);
    if (!product)
        return NULL;
    a.queries =
        as_heads(unscaled_under_views(product->operands[0], &a.scale), product->shape, scores);
    a.keys = as_heads(unscaled_under_views(product->operands[1], &a.scale), product->shape, scores);
    a.values = as_heads(values, result, scores);
    const int64_t repeats = gcd64(count_repeats(a.keys), count_repeats(a.values));
    a.keys = one_in(a.keys, repeats);
    a.values = one_in(a.values, repeats);
    return attention_is_fused(&a) ? term_reshape(term_attention(a), result) : NULL;
}

/* rows * weights + bias, under a view. */
typedef struct {
    term *rows, *weights, *bias;
    int64_t columns;
} projection;

static projection projection_of(term *heads)
{
    term *t = heads->kind == TERM_VIEW ? heads->operands[0] : heads, *bias = NULL;
    if (term_as(t, IR_add) && t->kind == TERM_FORMULA && t->operands[1]->is_constant) {
        bias = t->operands[1];
        t = t->operands[0];
    }
    if (t->kind != TERM_PRODUCT || t->operand_count != 2 || t->operands[0]->is_constant ||
        !t->operands[1]->is_constant || t->operands[1]->shape.rank != 2)
        return (projection){0};
    const int64_t columns = dim(t, -1);
    bias = bias ? term_unbroadcast(term_reshape(bias, SHAPE(term_count(t) / columns, columns)))
                : term_fill(t->graph, t->type, SHAPE(1, 1), -0.0);
    if (dim(bias, 0) != 1)
        return (projection){0};
    return (projection){term_unshaped(t->operands[0]), t->operands[1],
                        term_broadcast(bias, SHAPE(1, columns)), columns};
}

void join_projections(term *heads[3])
{
    projection p[3];
    term *weights[3], *biases[3];
    int count = 0;
    for (int i = 2; i >= 0; i--) {
        p[i] = projection_of(heads[i]);
        if (!p[i].rows || p[i].rows != p[2].rows || dim(p[i].weights, 1) != dim(p[2].weights, 1) ||
            (i < 2 && (p[i].weights == p[2].weights || p[i].weights == p[i + 1].weights)))
            break;
        weights[i] = p[i].weights;
        biases[i] = p[i].bias;
        count++;
    }
    if (count < 2)
        return;
    const int first = 3 - count;
    const int64_t k = dim(p[2].weights, 1);
    term *rows = term_reshape(p[2].rows, SHAPE(term_count(p[2].rows) / k, k));
    term *joined = term_product(rows, term_move_axis(term_concat(weights + first, count, 0), 0, 1));
    joined = term_add(joined, term_concat(biases + first, count, 1));
    for (int64_t i = first, start = 0; i < 3; start += p[i++].columns) {
        term *part = term_part(joined, 1, start, p[i].columns);
        heads[i] = heads[i]->kind == TERM_VIEW ? term_view(part, heads[i]->shape, &heads[i]->map)
                                               : term_reshape(part, heads[i]->shape);
    }
}
