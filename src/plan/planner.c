#include "plan/planner.h"

#include "core/integers.h"
#include "ir/print.h"
#include "ir/types.h"
#include "plan/constants.h"
#include "plan/halves.h"
#include "plan/memory.h"

#include <stdarg.h>
#include <stddef.h>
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

bool is_slot_constant(const planner *p, int slot)
{
    return p->stages->buffers[slot].is_unchanging;
}

int64_t constant_size(const planner *p, int slot)
{
    return is_slot_constant(p, slot) ? p->stages->buffers[slot].size : 0;
}

static task *last_task(const planner *p)
{
    return (task *)((char *)p->last - offsetof(task, next));
}

void plan_allow_overlap(planner *p)
{
    last_task(p)->allows_overlap = true;
}

void plan_offer_overlap(planner *p)
{
    p->overlap.possible = last_task(p)->allows_overlap ? p->task_count : 0;
}

bool plan_overlap(planner *p)
{
    const bool may = p->task_count > 0 && p->task_count == p->overlap.possible;
    p->overlap.granted = may ? p->task_count : p->overlap.granted;
    return may;
}

bool is_parameter(const planner *p, int slot)
{
    return p->stages->buffers[slot].kind == BUFFER_PARAMETER;
}

bool is_private_to(const planner *p, int slot, int first, int last)
{
    const lifetime span = p->stage_spans[slot];
    return p->stages->buffers[slot].kind == BUFFER_TEMPORARY && span.first >= p->stage + first &&
           span.last <= p->stage + last;
}

bool is_last_use(const planner *p, int slot)
{
    return slot < p->span_count && is_private_to(p, slot, -p->stage, 0);
}

void plan_spare_buffer(planner *p, int slot)
{
    p->stages->buffers[slot].size = 0;
}

static bool is_excluded(const planner *p, const char *name)
{
    const exclusion_list *list = p->target.excluded;
    for (int i = 0; list && i < list->count; i++)
        if (list->origins[i].stage == p->stage && list->origins[i].implementation == name)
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

/* Ends the lives of the buffers that a candidate has asked for. */
static void close_buffers(planner *p, checkpoint start)
{
    for (int slot = start.slots; slot < p->lifetime_count; slot++)
        if (p->lifetimes[slot].last == STILL_OPEN)
            p->lifetimes[slot].last = p->task_count - 1;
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
    close_buffers(p, start);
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
    const status result = is_excluded(p, candidate->name) ? decline("its kernel failed")
                                                          : plan_by(p, candidate, s, start);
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

/* Leaves `taken` at 0 if it declines. */
static status ask_fuser(planner *p, const fuser *candidate, const stage *head, int count,
                        int *taken)
{
    NEW(step[MOST_FUSED_STEPS], room);
    step *copies = *room;
    const step *steps[MOST_FUSED_STEPS];
    for (int i = 0; i < count; i++) {
        if (head[i].step->epilogue.program.too_long)
            return dnnl_success;
        step_copy(&copies[i], head[i].step);
        step_simplify(&copies[i]);
        infer_types(&copies[i]);
        steps[i] = &copies[i];
    }
    const checkpoint start = checkpoint_of(p);
    p->candidate = candidate->name;
    const status result = candidate->plan(p, steps, count, taken);
    if (result == dnnl_unimplemented) {
        go_back(p, start);
        *taken = 0;
        return dnnl_success;
    }
    if (p->stages->is_out_of_memory)
        return out_of_memory();
    close_buffers(p, start);
    for (int i = 0; i < *taken && result == dnnl_success && p->target.listing; i++) {
        text_print(p->target.listing, i ? "and then: " : "task %d by %s: ", start.tasks,
                   candidate->name);
        print_step(p->target.listing, steps[i]);
    }
    return result;
}

/* Plans the stages from `head` on as one, if a fuser can. Gives how many, or 0. */
static status plan_fused(planner *p, const stage *head, const bool *runs_once, int *taken)
{
    p->stage = (int)(head - p->stages->stages);
    int count = 0;
    while (count < MOST_FUSED_STEPS && p->stage + count < p->stages->stage_count &&
           !head[count].repeats && !runs_once[count])
        count++;
    *taken = 0;
    for (const fuser *const *f = p->target.fusers; f && *f && count > 1 && !*taken; f++)
        if ((*f)->kinds[0] >> head[0].step->kind & 1 && (*f)->kinds[1] >> head[1].step->kind & 1 &&
            !is_excluded(p, (*f)->name))
            TRY(ask_fuser(p, *f, head, count, taken));
    return dnnl_success;
}

/* Whether the stage has no need to wait for the tasks that may still run. */
static bool may_overlap(const planner *p, const stage *s, bool runs_once)
{
    enum { MOST_STAGES = 4 };
    const stage *first = &p->stages->stages[p->overlap.first_stage];
    if (p->task_count == 0 || !last_task(p)->allows_overlap || last_task(p)->runs_once ||
        runs_once || s->repeats || s - first >= MOST_STAGES)
        return false;
    for (; first < s; first++)
        if (first->repeats || !stages_are_independent(p->stages, first, s))
            return false;
    return true;
}

/* What an overlapping group writes must not take the place of what the others still use. */
static void note_overlap(planner *p, int first_task, int first_slot, const stage *head)
{
    const bool has_overlapped = first_task > 0 && p->overlap.granted == first_task;
    view_use uses[MAX_VIEW_USES];
    for (int n = has_overlapped ? step_views(head->step, uses) - 1 : -1; n >= 0; n--) {
        lifetime *life = &p->lifetimes[whole_slot(p->stages, uses[n].view->slot)];
        life->first = (int)min64(life->first, p->overlap.first_task);
    }
    for (int slot = first_slot; has_overlapped && slot < p->lifetime_count; slot++)
        p->lifetimes[slot].first = p->overlap.first_task;
    if (p->task_count > first_task + has_overlapped) {
        p->overlap.first_task = p->task_count - 1;
        p->overlap.first_stage = (int)(head - p->stages->stages);
    }
}

/* Plans one stage, several that are fused, or all those of a loop. Their buffers live through the
 * whole of that. */
static status plan_group(planner *p, const stage *head, const bool *runs_once, int *length)
{
    task *const *const first = p->last;
    const int first_number = p->task_count, first_slot = p->lifetime_count;
    p->overlap.possible = 0;
    TRY(plan_fused(p, head, runs_once, length));
    if (*length == 0) {
        *length = head->repeats ? head->loop_length : 1;
        p->overlap.possible = may_overlap(p, head, *runs_once) ? first_number : 0;
        for (int i = 0; i < *length; i++)
            TRY(plan_stage(p, head + i));
    }
    for (task *t = *first; t; t = t->next)
        t->runs_once = *runs_once;
    if (*first && head->repeats) {
        (*first)->loop_length = p->task_count - first_number;
        (*first)->repeats = head->repeats;
    }
    for (int i = 0; i < *length; i++) {
        view_use uses[MAX_VIEW_USES];
        for (int n = step_views(head[i].step, uses) - 1; n >= 0; n--) {
            lifetime *life = &p->lifetimes[whole_slot(p->stages, uses[n].view->slot)];
            *life = (lifetime){life->last == STILL_OPEN ? first_number : life->first,
                               p->task_count - 1};
        }
    }
    note_overlap(p, first_number, first_slot, head);
    return dnnl_success;
}

static void find_stage_spans(const stage_list *l, lifetime *spans)
{
    for (int slot = 0; slot < l->buffer_count; slot++)
        spans[slot] = (lifetime){0, STILL_OPEN};
    for (int i = 0; i < l->stage_count; i++) {
        view_use uses[MAX_VIEW_USES];
        for (int n = step_views(l->stages[i].step, uses) - 1; n >= 0; n--) {
            lifetime *span = &spans[whole_slot(l, uses[n].view->slot)];
            *span = (lifetime){span->last == STILL_OPEN ? i : span->first, i};
        }
    }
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
    if (p->target.fusers) {
        if (!(p->stage_spans = calloc(l->buffer_count + 1, sizeof *p->stage_spans)))
            return out_of_memory();
        find_stage_spans(l, p->stage_spans);
        p->span_count = l->buffer_count;
    }
    for (int i = 0, length; i < l->stage_count; i += length)
        TRY(plan_group(p, &l->stages[i], &runs_once[i], &length));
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
    free(p.stage_spans);
    target->choice = p.target.choice;
    if (result != dnnl_success)
        plan_free(out);
    if (result != dnnl_success && target->listing)
        text_truncate(target->listing, 0);
    return result;
}
