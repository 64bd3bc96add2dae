#include "graph/terms/formulas.h"
#include "graph/terms/patterns.h"
#include "graph/terms/views.h"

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
