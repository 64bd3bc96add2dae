/* The step of attention, which has several terms as its outputs. */
#include "graph/fusion/lower_group.h"
#include "graph/terms/attention.h"
#include "ops/attention/attention.h"

#include <string.h>

static attention_step step_of(const term *t)
{
    const term *queries = t->operands[OF_QUERIES], *keys = t->operands[OF_KEYS];
    return (attention_step){dim(queries, 0),
                            dim(queries, 1),
                            dim(keys, 1),
                            dim(queries, 2),
                            dim(keys, 2),
                            dim(keys, 3),
                            dim(t->operands[OF_VALUES], 3),
                            t->p.attention.before,
                            t->p.attention.after,
                            (float)t->p.attention.scale,
                            .is_backward = t->operands[OF_RESULT_GRADIENT] != NULL,
                            .divides = t->p.attention.divides,
                            .rounds_logsumexp = true,
                            (float)t->p.attention.kept_scale};
}

static void read_operands(term_lowering *l, const term *t, view *views)
{
    static const attention_view roles[] = {
        ATTENTION_QUERIES, ATTENTION_KEYS, ATTENTION_VALUES, ATTENTION_MASK,     ATTENTION_LENGTHS,
        ATTENTION_SCALE,   ATTENTION_KEPT, ATTENTION_RESULT, ATTENTION_WORKSPACE};
    for (int i = 0; i < COUNT(roles); i++) {
        term *x = t->operands[i];
        if (!x)
            continue;
        const int repeating = i == OF_WORKSPACE ? 0 : MAX_AXES;
        const location at =
            roles[i] <= ATTENTION_RESULT
                ? locate_rows(l, x, 0)
                : locate_strided(l, x, stored_type(x->type), repeating, map_row_major(x->shape));
        views[roles[i]] = view_over(&at, &x->shape);
    }
}

static view gather_statistics(term_lowering *l, const term *t, const attention_step *a)
{
    const operand statistics = attention_statistics(l->stages, a);
    for (int i = 0; i < 2; i++) {
        term *x = t->operands[OF_WORKSPACE + i];
        const location at = locate_strided(l, x, stored_type(x->type), 0, map_row_major(x->shape));
        must(l->graph, lower_copy(l->stages, operand_part(statistics, 3, i, 1),
                                  operand_part(operand_over(&at, &x->shape), 3, 0, 1)));
    }
    return operand_as_view(statistics);
}

typedef struct {
    location written, wanted;
} output_place;

static bool is_scheduled(const term_lowering *l, const term *t)
{
    return t->visit == l->visit && l->schedule.is_computed(t);
}

static output_place place_output(term_lowering *l, term *t)
{
    /* The next product takes all heads of a position as one row. */
    const bool is_heads = t->p.attention.output != ATTENTION_WORKSPACE;
    const index_map layout = is_heads ? map_in_order(t->shape, (const int[MAX_AXES]){0, 2, 1, 3})
                                      : map_row_major(t->shape);
    const dtype type = is_heads ? operand_type(l, t) : dnnl_f32;
    const location wanted =
        is_scheduled(l, t) ? destination(l, t, layout) : temporary(l, type, layout);
    return (output_place){wanted.type == type ? wanted : temporary(l, type, layout), wanted};
}

void lower_attention_term(term_lowering *l, term *t)
{
    if (use_of(t)->at.type) /* with another output */
        return;
    step *s = &l->step;
    s->kind = STEP_ATTENTION;
    s->attention = step_of(t);
    s->epilogue.view_count = ATTENTION_VIEWS;
    view *views = memset(s->epilogue.views, 0, ATTENTION_VIEWS * sizeof *views);
    read_operands(l, t, views);
    if (s->attention.is_backward)
        views[ATTENTION_STATISTICS] = gather_statistics(l, t, &s->attention);

    output_place places[3];
    int count = 0;
    for (attention_view which = 0; which < ATTENTION_VIEWS; which++) {
        term *output = attention_writes(&s->attention, which) ? attention_output(t, which) : NULL;
        if (!output || (which == ATTENTION_WORKSPACE && !is_scheduled(l, output)))
            continue;
        places[count] = place_output(l, output);
        views[which] = view_over(&places[count++].written, &output->shape);
    }
    must(l->graph, stages_add(l->stages, s, true));
    for (int i = 0; i < count; i++)
        if (places[i].written.slot != places[i].wanted.slot)
            copy_location(l, places[i].wanted, places[i].written);
}
