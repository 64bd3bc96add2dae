/* Shares the independent pieces of a task among the threads of an OpenMP team. */
#pragma once

#include "ir/epilogue.h"
#include "plan/plan.h"

enum { SMALL_ZERO_POINT = UINT8_MAX };

/* Unless the slot is NO_SLOT, a task runs only if these s32 are all small, or only if they are not.
 */
typedef struct {
    int slot;
    int64_t offset, count;
    bool is_small;
} task_condition;

/* The first member of every CPU task. */
typedef struct {
    task base;
    /* Runs in the default floating-point environment, on a thread that has a workspace. */
    void (*run_piece)(const void *self, const bindings *buffers, int64_t piece);
    int64_t piece_count;
    bool is_worth_threads;
    task_condition condition;
} cpu_task;

/* The `run` method of every CPU task. It can fail only in a thread's first task, and then before
 * any piece has run. */
status run_pieces(const task *self, const queue *q, const bindings *buffers);
