/* An operation with its plans for one device. All descriptors and primitives that ask for the same
 * thing share one executable, through the primitive cache. */
#pragma once

#include "ops/operation.h"
#include "plan/backend.h"
#include "plan/plan.h"

#include <pthread.h>

typedef struct {
    plan plan;
    bool is_planned;
    atomic_bool is_started; /* its compiles are under way, or over */
    atomic_bool is_ready;   /* compiled, and from then on immutable */
} specialization;

typedef struct executable {
    shared counted;
    context *context;
    const operation *op;
    digest request;
    int choice;
    bool is_between_engines;
    bool is_plain_copy; /* between engines, with no plan */

    char name[sizeof((plan *)0)->name];
    size_t scratch_size;
    bool has_constants;
    tensor scratchpad; /* what the user must supply; absent in the library's mode */
    digest id;         /* the same in every process */

    pthread_mutex_t lock; /* held while a GPU's specialization compiles */
    specialization aligned, unaligned;

    struct kept_executable *kept; /* under the brief lock */
    struct executable
        *first; /* the executable of choice 0, which owns the operation; null for itself */
    operation own;
    size_t reaches[]; /* of each argument, in bytes */
} executable;

const backend *backend_of(const context *c);

/* These give a new reference. */
status executable_find(context *c, const request *r, const attributes *attr,
                       bool is_between_engines, executable **out);
/* Fails with dnnl_unimplemented past the last choice. */
status executable_next(executable *current, executable **out);

/* `other` then lives at least as long as `exe`. */
status executable_keep(executable *exe, executable *other);

/* Starts to compile for aligned buffers, and returns without waiting if it can. */
status executable_start(executable *exe);
/* Plans and compiles, unless that is done, and waits. */
status executable_ready(executable *exe, bool buffers_aligned, const plan **out);

int executable_cache_capacity(void);
void executable_cache_set_capacity(int capacity);
void executable_cache_forget(const context *c);
