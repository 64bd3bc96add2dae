/* A plan: tasks for one device, and the memory that they share. */
#pragma once

#include "plan/bindings.h"

/* One kernel launch, or one loop nest on the CPU. It is the first member of a larger struct. */
typedef struct task task;
typedef struct {
    /* Many threads may run one task at once. */
    status (*run)(const task *self, const queue *q, const bindings *buffers);
    void (*destroy)(task *self);
    /* These may be null. The first starts a compile and returns, and the second waits for it. After
     * a failure, both may be called again. */
    status (*start)(task *self, context *c);
    status (*finish)(task *self, context *c);
} task_methods;

typedef struct {
    int stage;
    const char *implementation;
} task_origin;

struct task {
    const task_methods *methods;
    task *next;
    size_t size; /* of all the host memory that it holds */
    task_origin origin;
    bool has_failed;     /* its kernel did not compile or load, when the plan was last prepared */
    bool allows_overlap; /* see plan_allow_overlap() */
    bool runs_once;      /* it makes constants from constants */
    /* At the head of a loop: how many tasks it has, and how often they run. Else 0. */
    int loop_length;
    int64_t repeats;
};

typedef struct {
    int slot;
    const void *values;
    size_t size;
} constant_upload;

typedef struct {
    char name[64]; /* of the implementation that does the main work */
    task *tasks;
    int slot_count;
    placement *placements;
    size_t scratch_size;

    int upload_count;
    constant_upload *uploads;
    size_t constants_size; /* that stay on the device */
    size_t setup_size;     /* of scratch memory, while they are made */
    buffer constants;
    context *context; /* that holds them */
} plan;

/* Starts the tasks' compiles, which go on in the background. */
status plan_start(plan *self, context *c);
/* Waits for them, and makes the constants. From then on the plan does not change. After a failure
 * it may be called again. */
status plan_prepare(plan *self, context *c);
/* `given` holds the scratch memory, and then the arguments. */
status plan_run(const plan *self, const queue *q, const buffer *given);

/* The bytes that it holds on the host and on the device. */
size_t plan_footprint(const plan *self);
void plan_free(plan *self);
/* Destroys the tasks from `*first` on. */
void destroy_tasks(task **first);
