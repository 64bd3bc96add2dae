#include "graph/fusion/rewriting.h"

#include "graph/terms/views.h"

term *replacement_of(term *t)
{
    return t && use_of(t)->replacement ? use_of(t)->replacement : t;
}

term *with_replaced_operands(const term *t)
{
    if (t->kind == TERM_VIEW)
        return term_view(replacement_of(t->operands[0]), t->shape, &t->map);
    term copy = {t->kind,
                 t->type,
                 t->shape,
                 t->operand_count,
                 ALLOCATE(t->graph, term *, t->operand_count),
                 t->p,
                 t->map,
                 t->indexed,
                 .key = t->kind == TERM_PRIMITIVE ? t->key : (digest){0}};
    for (int i = 0; i < t->operand_count; i++)
        copy.operands[i] = replacement_of(t->operands[i]);
    return term_intern(t->graph, &copy);
}

term *column_constant(term *t, int64_t columns)
{
    if (!t->is_constant)
        return NULL;
    term *row = term_unbroadcast(term_reshape(t, SHAPE(term_count(t) / columns, columns)));
    return dim(row, 0) == 1 ? term_broadcast(row, SHAPE(1, columns)) : NULL;
}
