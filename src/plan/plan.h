/* Turning steps into tasks: each step goes to the first implementation that accepts it. */
#pragma once

#include "ir/step.h"

/* The driver layer defines these. */
struct buffer;
struct context;
struct device_info;
struct queue;

/* One kernel launch, or one loop nest on the CPU. It is the first member of a larger struct. */
typedef struct task task;
typedef struct {
    /* Compiles. May be null. */
    status (*prepare)(task *self, struct context *context);
    /* `buffers` is indexed by slot. Many threads may run one task at once. */
    status (*run)(const task *self, const struct queue *queue, const struct buffer *buffers);
    void (*destroy)(task *self);
} task_methods;

struct task {
    const task_methods *methods;
    task *next;
};

typedef struct {
    task *tasks;
    size_t scratch_size;
    char name[64]; /* of the implementation that does the main work */
} plan;

typedef struct planner planner;

typedef struct {
    step_kind kind;
    const char *name;
    /* Adds tasks, or declines and says why. */
    status (*plan)(planner *p, const step *s);
} implementation;

/* What a planner knows of where the plan will run. */
typedef struct {
    const implementation *const *implementations; /* best first, ended by null */
    const struct device_info *device;
    bool buffers_aligned; /* to BUFFER_ALIGNMENT; else only to their elements */
    int choice;           /* how many ways to do the main step to pass over */
    /* Unless null, is told of each implementation that declines, whose reason is the last error. */
    void (*on_decline)(const void *listener, const char *name);
    const void *listener;
    struct context *context; /* whose device it is, to try kernels on; may be null */
    bool must_repeat;        /* results must be the same, bit for bit, from run to run */
} plan_target;

enum { BUFFER_ALIGNMENT = 16 };

struct planner {
    plan_target target;
    plan *plan;
    task **last;
    size_t scratch_used; /* setting it back frees what was reserved since, for later steps */
    enum { PLANNING_HELPER, PLANNING_MAIN, MAIN_PLANNED } stage;
    bool is_first_choice;
    const char *candidate; /* the implementation now being asked */
};

void planner_init(planner *p, plan *out, const plan_target *target);

/* Plans a step that only helps: a copy, a fill, a final sum. */
status plan_step(planner *p, const step *s);
/* Plans the step that names the primitive and that dnnl_primitive_desc_next_impl() varies. Steps
 * after the first are planned as helpers. */
status plan_main_step(planner *p, const step *s);

/* An implementation calls this once for each way in which it could do a step, best first, and
 * takes the first way that is accepted. `format` describes the way: "128x64". */
PRINTF_LIKE(2) bool plan_offer(planner *p, const char *format, ...);
#define passed_over() decline("passed over")

/* A state to which a planner can go back. The ways that it passed over stay counted. */
typedef struct {
    planner planner;
    size_t scratch_size;
} plan_mark;
plan_mark plan_here(const planner *p);
void plan_go_back(planner *p, const plan_mark *mark);

void plan_add_task(planner *p, task *t);
/* Reserves scratch memory and returns a view of its start, with strides left zero. What an
 * implementation reserves lasts until the end of its step. */
view plan_scratch(planner *p, dtype type, int64_t elements);

status plan_prepare(plan *self, struct context *context);
status plan_run(const plan *self, const struct queue *queue, const struct buffer *buffers);
void plan_free(plan *self);
