/* A stream's scratch memory. Its work runs in order, so all of it can use one arena. An arena lasts
 * until a larger one is needed, or until the owner of the work that it was sized for is gone. */
#pragma once

#include "runtime/allocation.h"

typedef struct graph_arena graph_arena;

/* Starts as zeros, but for its context. */
typedef struct scratch {
    context *context;
    allocation *_Atomic arena;     /* null while work is using it */
    const void *_Atomic sized_for; /* null once that owner is gone */
    graph_arena *in_graphs;        /* under the brief lock, as are the next two */
    struct scratch *next;
    bool is_listed;
} scratch;

/* Lends an arena of at least `size` bytes, for work of `owner`, to one thread at a time. During a
 * capture, the arena then lasts as long as `graph_owner`; otherwise that is null. */
status scratch_borrow(scratch *s, size_t size, const void *owner, const void *graph_owner,
                      allocation **out);
void scratch_return(scratch *s, allocation *arena);
void scratch_free(scratch *s);

/* Frees what any stream keeps for `owner`, which is being destroyed. */
void scratch_forget(const void *owner);
/* The arenas that were sized for `owner` stay with their streams from now on, until a trim. */
void scratch_disown(const void *owner);
/* Frees every arena that no graph uses. */
void scratch_trim(void);
