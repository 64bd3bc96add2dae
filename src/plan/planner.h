/* From stages to a plan: each step goes to the first implementation that accepts it. */
#pragma once

#include "core/heap.h"
#include "core/text.h"
#include "ir/stages.h"
#include "plan/backend.h"
#include "plan/plan.h"

typedef struct {
    int count;
    task_origin *origins;
} exclusion_list;

/* What a planner knows of where the plan will run. */
typedef struct {
    const implementation *const *implementations;
    const device_info *device;
    bool arguments_aligned; /* to BUFFER_ALIGNMENT; else only to their elements */
    int choice;             /* how many ways to do the main step to pass over */
    /* Unless null, is told of each implementation that declines, whose reason is the last error. */
    void (*on_decline)(const void *listener, const char *name);
    const void *listener;
    context *context; /* whose device it is, to try kernels on; may be null */
    bool must_repeat; /* results must be the same, bit for bit, from run to run */
    text *listing;    /* unless null, gets the steps, their implementations and the buffers */
    bool arguments_have_offsets;    /* each run may change those in the plan's placements */
    const exclusion_list *excluded; /* unless null, who is not asked for which stage */
    const fuser *const *fusers;     /* null if each stage is planned by itself */
} plan_target;

/* Fails with dnnl_unimplemented when target->choice is past the last way, and takes the ways that
 * it passed over off that number. A failure leaves nothing to free. It adds buffers to `l`. */
status plan_stages(stage_list *l, plan_target *target, plan *out);

/* The rest is for implementations. */

/* The first and the last task that may touch a buffer. */
typedef struct {
    int first, last;
} lifetime;

struct planner {
    plan_target target;
    stage_list *stages;
    plan *plan;
    task **last;
    int task_count;
    lifetime *lifetimes; /* by slot */
    int lifetime_count;
    lifetime *stage_spans; /* the same in stages, for the buffers that those have */
    int span_count;
    bool ran_in_reverse; /* the last large task went through its tensors from their ends */
    bool runs_ahead;     /* the last tasks all start early, from one that fetches its weights so */
    struct {
        int first_task, first_stage; /* of those that may run at once */
        int possible, granted;       /* the last tasks that could join those, and that did */
    } overlap;
    const step *follower; /* unless null, a reduce step that split-K's sum may join */
    enum { PLANNING_HELPER, PLANNING_MAIN, MAIN_PLANNED } phase;
    bool is_first_choice, is_in_halves;
    int stage;             /* the number of the one being planned */
    const char *candidate; /* the implementation now being asked */
};

/* Plans a step that helps the current one: a copy, a fill, a final sum. */
status plan_step(planner *p, const step *s);

/* The same by one implementation, for a step that the planner has given out already. */
status plan_step_by(planner *p, const step *s, const implementation *only);

/* Declares `name`, a copy of a step on the heap, as NEW() does. */
#define COPY_STEP(name, original) \
    NEW(step, name);              \
    step_copy(name, original)

/* An implementation calls this once for each way in which it could do a step, best first, and
 * takes the first way that is accepted. `format` describes the way: "128x64". */
PRINTF_LIKE(2) bool plan_offer(planner *p, const char *format, ...);
#define passed_over() decline("passed over")

/* `size` counts all the host memory that the task holds. */
void plan_add_task(planner *p, task *t, size_t size);
/* A view of the start of a temporary buffer, with strides left zero. It lasts until the end of the
 * step whose implementation asks. */
view plan_scratch(planner *p, dtype type, int64_t elements);

/* Says that the last task starts no other until all before it have ended. */
void plan_allow_overlap(planner *p);
/* Whether the next task may run beside the last. If so, they share no memory that either writes. */
bool plan_overlap(planner *p);

/* These three are for fusers. Says that the next task is independent of the fuser's others, and
 * that those have no scratch memory. */
void plan_offer_overlap(planner *p);
/* Whether a temporary is touched by no steps but those from `first` to `last` after the current
 * one. */
bool is_private_to(const planner *p, int slot, int first, int last);
/* Such a one then needs no memory. */
void plan_spare_buffer(planner *p, int slot);

/* Whether it is a temporary of a model that no later step touches. */
bool is_last_use(const planner *p, int slot);
/* Whether a slot always starts on a multiple of BUFFER_ALIGNMENT. */
bool is_slot_aligned(const planner *p, int slot);
/* Whether it may start anywhere but at the start of a real buffer. */
bool has_binding_offset(const planner *p, int slot);
/* Whether it may be read before the tasks in front have ended. */
bool is_slot_constant(const planner *p, int slot);
/* In bytes, of such a slot; else 0. */
int64_t constant_size(const planner *p, int slot);
bool is_parameter(const planner *p, int slot);
