/* Shares the independent pieces of a task among the threads of an OpenMP team. */
#pragma once

#include "plan/plan.h"

/* The first member of every CPU task. */
typedef struct {
    task base;
    /* Runs in the default floating-point environment, on a thread that has a workspace. */
    void (*run_piece)(const void *self, const bindings *buffers, int64_t piece);
    int64_t piece_count;
    bool is_worth_threads;
} cpu_task;

/* The `run` method of every CPU task. It can fail only in a thread's first task, and then before
 * any piece has run. */
status run_pieces(const task *self, const queue *q, const bindings *buffers);
