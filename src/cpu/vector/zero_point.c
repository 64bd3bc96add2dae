/* The zero point of a step's source, whose value only a run knows. */
#include "cpu/reference/plain.h"
#include "cpu/vector/vector.h"

static void set_condition(task *first, const view *value, bool is_small)
{
    for (task *t = first; t; t = t->next)
        ((cpu_task *)t)->condition = (task_condition){value->slot, value->offset, is_small};
}

status plan_unless_small(planner *p, task *first, const view *value, const step *s,
                         const implementation *other)
{
    set_condition(first, value, true);
    task *const *rest = p->last;
    if (p->target.listing)
        text_print(p->target.listing, "instead, if @%d is past %d: ", value->slot,
                   SMALL_ZERO_POINT);
    TRY(plan_step_by(p, s, other));
    set_condition(*rest, value, false);
    return dnnl_success;
}

status plan_by_zero_point(planner *p, const step *s, const implementation *other)
{
    COPY_STEP(small, s);
    source_zero_point *z =
        s->kind == STEP_WINDOW ? &small->window.zero_point : &small->contract.zero_point;
    z->largest = SMALL_ZERO_POINT;
    TRY(offer_vectors(p));
    task *const *first = p->last;
    TRY(plan_step(p, small));
    return plan_unless_small(p, *first, &z->value, s, other);
}

int32_t read_zero_point(const source_zero_point *z, const bindings *buffers)
{
    double negated = 0;
    subtract_zero_point(z, buffers, &negated, 1);
    return (int32_t)-negated;
}
