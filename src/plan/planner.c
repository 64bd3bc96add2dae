#include "plan/planner.h"

#include "core/integers.h"
#include "ir/print.h"
#include "ir/types.h"
#include "plan/constants.h"
#include "plan/halves.h"
#include "plan/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { STILL_OPEN = -1 };

void plan_add_task(planner *p, task *t, size_t size)
{
    *t = (task){t->methods, .size = size, {p->stage, p->candidate}};
    *p->last = t;
    p->last = &t->next;
    p->task_count++;
}

view plan_scratch(planner *p, dtype type, int64_t elements)
{
    lifetime *life = p->stages->is_out_of_memory ? NULL : APPEND(p->lifetimes, p->lifetime_count);
    if (!life) {
        p->stages->is_out_of_memory = true;
        return (view){NO_SLOT, type};
    }
    *life = (lifetime){p->task_count, STILL_OPEN};
    return stages_temporary(p->stages, type, elements);
}

bool is_slot_aligned(const planner *p, int slot)
{
    const virtual_buffer *buffers = p->stages->buffers;
    return buffers[slot].stride % BUFFER_ALIGNMENT == 0 &&
           (p->target.arguments_aligned ||
            buffers[whole_slot(p->stages, slot)].kind != BUFFER_ARGUMENT);
}

bool has_binding_offset(const planner *p, int slot)
{
    if (p->stages->buffers[slot].kind == BUFFER_ARGUMENT)
        return p->target.arguments_have_offsets;
    return !is_parameter(p, slot);
}

bool is_parameter(const planner *p, int slot)
{
    return p->stages->buffers[slot].kind == BUFFER_PARAMETER;
}

static bool is_excluded(const planner *p, const implementation *candidate)
{
    const exclusion_list *list = p->target.excluded;
    for (int i = 0; list && i < list->count; i++)
        if (list->origins[i].stage == p->stage &&
            list->origins[i].implementation == candidate->name)
            return true;
    return false;
}

/* The most that is alive at once, of the buffers from slot `first` on. */
static int64_t peak_scratch(const planner *p, int first)
{
    int64_t peak = 0;
    for (int slot = first; slot < p->lifetime_count; slot++) {
        int64_t live = 0;
        for (int other = first; other <= slot; other++)
            if (p->lifetimes[other].last >= p->lifetimes[slot].first)
                live += p->stages->buffers[other].size;
        peak = max64(peak, live);
    }
    return peak;
}

/* How far a plan had got before a candidate was asked. */
typedef struct {
    task **last;
    int tasks, slots, choice;
    size_t listed;
} checkpoint;

static checkpoint checkpoint_of(const planner *p)
{
    return (checkpoint){p->last, p->task_count, p->stages->buffer_count, p->target.choice,
                        p->target.listing ? p->target.listing->length : 0};
}

/* The ways that were passed over stay counted. */
static void go_back(planner *p, checkpoint to)
{
    if (p->target.listing)
        text_truncate(p->target.listing, to.listed);
    destroy_tasks(p->last = to.last);
    p->task_count = to.tasks;
    p->lifetime_count = p->stages->buffer_count = to.slots;
}

/* Plans the step anew from `start`, and gives the scratch memory that it then needs. */
static status attempt(planner *p, const implementation *candidate, const step *s, bool in_halves,
                      checkpoint start, int64_t *scratch)
{
    go_back(p, start);
    p->target.choice = start.choice;
    if (p->target.listing) {
        text_print(p->target.listing, "task %d by %s%s: ", start.tasks, candidate->name,
                   in_halves ? ", in halves" : "");
        print_step(p->target.listing, s);
    }
    p->candidate = candidate->name;
    p->is_in_halves |= in_halves;
    const status result = in_halves ? plan_halves(p, s, candidate) : candidate->plan(p, s);
    p->is_in_halves &= !in_halves;
    if (p->stages->is_out_of_memory)
        return out_of_memory();
    for (int slot = start.slots; slot < p->lifetime_count; slot++)
        if (p->lifetimes[slot].last == STILL_OPEN)
            p->lifetimes[slot].last = p->task_count - 1;
    *scratch = peak_scratch(p, start.slots);
    return result;
}

static status plan_by(planner *p, const implementation *candidate, const step *s, checkpoint start)
{
    int64_t whole, scratch;
    TRY(attempt(p, candidate, s, false, start, &whole));
    scratch = whole;
    const bool has_kernels = p->target.device->language != LANGUAGE_NONE;
    if (has_kernels && !p->is_in_halves && whole > 0 && whole > scratch_allowance(s)) {
        const status halved = attempt(p, candidate, s, true, start, &scratch);
        if (halved == dnnl_unimplemented || (halved == dnnl_success && scratch >= whole))
            TRY(attempt(p, candidate, s, false, start, &scratch));
        else
            TRY(halved);
    }
    /* Scratch memory is one allocation. */
    const int64_t most = p->target.device->largest_allocation;
    if (most && scratch > most)
        return decline("it needs %" PRId64
                       " bytes of scratch memory, and the device allocates at most %" PRId64,
                       scratch, most);
    return dnnl_success;
}

/* A candidate that declines leaves no task and no buffer. */
static status ask(planner *p, const implementation *candidate, const step *s)
{
    const checkpoint start = checkpoint_of(p);
    const status result =
        is_excluded(p, candidate) ? decline("its kernel failed") : plan_by(p, candidate, s, start);
    if (result != dnnl_unimplemented)
        return result;
    if (p->target.on_decline)
        p->target.on_decline(p->target.listener, candidate->name);
    go_back(p, start);
    return result;
}

static status ask_in_order(planner *p, const step *unsimplified)
{
    if (unsimplified->epilogue.program.too_long)
        return decline("the fused program is too long");
    COPY_STEP(s, unsimplified);
    step_simplify(s);
    infer_types(s);
    status result = dnnl_unimplemented;
    for (const implementation *const *next = p->target.implementations;
         *next && result == dnnl_unimplemented; next++)
        if ((*next)->kind == s->kind)
            result = ask(p, *next, s);
    return result;
}

status plan_step_by(planner *p, const step *s, const implementation *only)
{
    const planner outer = *p;
    p->phase = PLANNING_HELPER;
    const status result = only ? ask(p, only, s) : ask_in_order(p, s);
    p->phase = outer.phase;
    p->candidate = outer.candidate;
    return result;
}

status plan_step(planner *p, const step *s)
{
    return plan_step_by(p, s, NULL);
}

bool plan_offer(planner *p, const char *format, ...)
{
    if (p->phase != PLANNING_MAIN)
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

static status plan_stage(planner *p, const stage *s)
{
    p->stage = (int)(s - p->stages->stages);
    if (!s->is_main || p->phase == MAIN_PLANNED)
        return plan_step(p, s->step);
    p->phase = PLANNING_MAIN;
    const status result = ask_in_order(p, s->step);
    p->phase = MAIN_PLANNED;
    return result;
}

/* Plans one stage, or all those of a loop, whose buffers then live through the whole of it. */
static status plan_group(planner *p, const stage *head, int length, bool runs_once)
{
    task *const *const first = p->last;
    const int first_number = p->task_count;
    for (int i = 0; i < length; i++)
        TRY(plan_stage(p, head + i));
    for (task *t = *first; t; t = t->next)
        t->runs_once = runs_once;
    if (*first && head->repeats) {
        (*first)->loop_length = p->task_count - first_number;
        (*first)->repeats = head->repeats;
    }
    for (int i = 0; i < length; i++) {
        view_use uses[MAX_VIEW_USES];
        for (int n = step_views(head[i].step, uses) - 1; n >= 0; n--) {
            lifetime *life = &p->lifetimes[whole_slot(p->stages, uses[n].view->slot)];
            *life = (lifetime){life->last == STILL_OPEN ? first_number : life->first,
                               p->task_count - 1};
        }
    }
    return dnnl_success;
}

static status plan_in_order(planner *p, const bool *runs_once)
{
    const stage_list *l = p->stages;
    while (p->lifetime_count < l->buffer_count) {
        lifetime *life = APPEND(p->lifetimes, p->lifetime_count);
        if (!life)
            return out_of_memory();
        life->last = STILL_OPEN;
    }
    for (int i = 0, length; i < l->stage_count; i += length) {
        length = l->stages[i].repeats ? l->stages[i].loop_length : 1;
        TRY(plan_group(p, &l->stages[i], length, runs_once[i]));
    }
    if (!p->is_first_choice && p->phase != MAIN_PLANNED)
        return decline("there is one way to do nothing");
    TRY(place_buffers(l, p->lifetimes, p->plan));
    if (p->target.listing)
        list_memory(p->target.listing, l, p->lifetimes, p->plan);
    return dnnl_success;
}

status plan_stages(stage_list *l, plan_target *target, plan *out)
{
    *out = (plan){"empty"};
    planner p = {*target, l, out, &out->tasks, .is_first_choice = !target->choice};
    bool *runs_once;
    status result = find_constant_stages(l, &runs_once);
    if (result == dnnl_success)
        result = plan_in_order(&p, runs_once);
    free(runs_once);
    free(p.lifetimes);
    target->choice = p.target.choice;
    if (result != dnnl_success)
        plan_free(out);
    if (result != dnnl_success && target->listing)
        text_truncate(target->listing, 0);
    return result;
}
