/* Threads that compile in the background, one for each core at most. They end when there is no
 * work, and have large stacks, whatever the caller has. */
#pragma once

#include "core/shared.h"

#include <stdbool.h>

/* The first member of a counted struct. */
typedef struct compile_job {
    shared counted;
    void (*run)(struct compile_job *self);
    struct compile_job *next;
    bool is_done;
} compile_job;

/* Holds a reference until the job has run. If no thread can be had, the caller runs it. */
void compile_pool_submit(compile_job *job);
/* If the job has not begun, it goes next. */
void compile_pool_wait(compile_job *job);
/* Waits for every job. */
void compile_pool_drain(void);
