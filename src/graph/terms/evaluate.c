#include "graph/terms/evaluate.h"

#include "graph/terms/anchors.h"
#include "graph/terms/formulas.h"
#include "graph/terms/views.h"

const void *term_elements(term *t)
{
    if (t->kind == TERM_DATA && t->p.data)
        return t->p.data;
    term_graph *g = t->graph;
    void *room = terms_allocate(g, term_count(t), dtype_size(stored_type(t->type)));
    if (t->kind == TERM_DATA) {
        g->fetch(g->reader, t, room);
        return t->p.data = room;
    }
    const void *elements = room;
    if (!t->is_constant)
        elements = g->read(g->reader, t);
    else if (term_count(t))
        t->graph->evaluate(t, room);
    if (t->kind != TERM_FILL)
        term_replace(t, term_data(g, t->type, t->shape, elements, NULL));
    return elements;
}

const double *term_reals(term *t)
{
    const void *elements = t->kind == TERM_FILL ? NULL : term_elements(t);
    double *values = ALLOCATE(t->graph, double, term_count(t));
    for (int64_t i = 0; i < term_count(t); i++)
        values[i] = elements ? stored_value(t->type, elements, i) : t->p.fill;
    return values;
}

const int64_t *term_integers(term *t)
{
    if (stored_type(t->type) == dnnl_s64 && t->kind != TERM_FILL)
        return term_elements(t);
    const double *reals = term_reals(t);
    int64_t *values = ALLOCATE(t->graph, int64_t, term_count(t));
    for (int64_t i = 0; i < term_count(t); i++) {
        if (!(reals[i] >= -0x1p63 && reals[i] < 0x1p63))
            refuse(t->graph, "%g is no integer", reals[i]);
        values[i] = (int64_t)reals[i];
    }
    return values;
}

void term_require_none(term *failed, const char *message)
{
    term_graph *g = failed->graph;
    if (term_count(failed) == 0)
        return;
    failed = term_unbroadcast(failed);
    failed = term_reshape(term_reduce(REDUCE_MAX, failed, axes_from(failed, 0)), SHAPE(1));
    if (failed->is_constant && term_integers(failed)[0])
        refuse(g, "%s", message);
    if (failed->is_constant || failed->is_checked)
        return;
    failed->is_checked = true;
    term_check *check = ALLOCATE(g, term_check, 1);
    *check = (term_check){failed, message, g->checks};
    g->checks = check;
}
