#include "plan/plan.h"

#include "core/integers.h"

#include <stdarg.h>
#include <stdio.h>

enum { SCRATCH_ALIGNMENT = 256 };

void planner_init(planner *p, plan *out, const plan_target *target)
{
    *out = (plan){.name = "empty"};
    *p = (planner){
        .target = *target, .plan = out, .last = &out->tasks, .is_first_choice = !target->choice};
}

static void destroy_tasks(task **first)
{
    while (*first) {
        task *t = *first;
        *first = t->next;
        t->methods->destroy(t);
    }
}

plan_mark plan_here(const planner *p)
{
    return (plan_mark){*p, p->plan->scratch_size};
}

void plan_go_back(planner *p, const plan_mark *mark)
{
    const int choice = p->target.choice;
    *p = mark->planner;
    p->target.choice = choice;
    p->plan->scratch_size = mark->scratch_size;
    destroy_tasks(p->last);
}

static status ask_in_order(planner *p, const step *unsimplified)
{
    if (unsimplified->epilogue.program.too_long)
        return decline("the fused program is too long");
    step s = *unsimplified;
    step_simplify(&s);

    status result = dnnl_unimplemented;
    for (const implementation *const *next = p->target.implementations; *next; next++) {
        if ((*next)->kind != s.kind)
            continue;
        const plan_mark before = plan_here(p);
        p->candidate = (*next)->name;
        result = (*next)->plan(p, &s);
        p->scratch_used = before.planner.scratch_used;
        if (result != dnnl_unimplemented)
            break;
        if (p->target.on_decline)
            p->target.on_decline(p->target.listener, (*next)->name);
        plan_go_back(p, &before);
    }
    return result;
}

status plan_step(planner *p, const step *s)
{
    const planner outer = *p;
    p->stage = PLANNING_HELPER;
    const status result = ask_in_order(p, s);
    p->stage = outer.stage;
    p->candidate = outer.candidate;
    return result;
}

status plan_main_step(planner *p, const step *s)
{
    if (p->stage == MAIN_PLANNED)
        return plan_step(p, s);
    p->stage = PLANNING_MAIN;
    const status result = ask_in_order(p, s);
    p->stage = MAIN_PLANNED;
    return result;
}

bool plan_offer(planner *p, const char *format, ...)
{
    if (p->stage != PLANNING_MAIN)
        return true;
    if (p->target.choice > 0) {
        p->target.choice--;
        return false;
    }
    char *name = p->plan->name;
    const int length = snprintf(name, sizeof p->plan->name, "%s:", p->candidate);
    va_list values;
    va_start(values, format);
    vsnprintf(name + length, sizeof p->plan->name - length, format, values);
    va_end(values);
    return true;
}

void plan_add_task(planner *p, task *t)
{
    t->next = NULL;
    *p->last = t;
    p->last = &t->next;
}

view plan_scratch(planner *p, dtype type, int64_t elements)
{
    const view start = {SCRATCH_SLOT, type, (int64_t)p->scratch_used / dtype_size(type)};
    p->scratch_used += round_up(elements * dtype_size(type), SCRATCH_ALIGNMENT);
    if (p->scratch_used > p->plan->scratch_size)
        p->plan->scratch_size = p->scratch_used;
    return start;
}

status plan_prepare(plan *self, struct context *context)
{
    for (task *t = self->tasks; t; t = t->next)
        if (t->methods->prepare)
            TRY(t->methods->prepare(t, context));
    return dnnl_success;
}

status plan_run(const plan *self, const struct queue *queue, const struct buffer *buffers)
{
    for (const task *t = self->tasks; t; t = t->next)
        TRY(t->methods->run(t, queue, buffers));
    return dnnl_success;
}

void plan_free(plan *self)
{
    destroy_tasks(&self->tasks);
}
