/* Any thread may destroy an owner while a stream is at work. An arena therefore belongs to whoever
 * exchanges it for null, and an execution takes no lock that other streams share. */
#include "runtime/scratch.h"

#include "core/brief_lock.h"
#include "core/integers.h"

#include <stdlib.h>

/* A captured graph has the arena's address. */
struct graph_arena {
    graph_arena *next;
    const void *owner;
    allocation *arena;
};

static scratch *listed; /* those that have had an arena; under the brief lock */

static void list(scratch *s)
{
    brief_lock();
    if (!s->is_listed) {
        s->next = listed;
        listed = s;
    }
    s->is_listed = true;
    brief_unlock();
}

static status keep_for_graph(scratch *s, const void *owner, allocation *arena)
{
    brief_lock();
    graph_arena *kept = s->in_graphs;
    while (kept && (kept->owner != owner || kept->arena != arena))
        kept = kept->next;
    if (!kept && (kept = malloc(sizeof *kept))) {
        *kept = (graph_arena){s->in_graphs, owner, retain(arena)};
        s->in_graphs = kept;
    }
    brief_unlock();
    return kept ? dnnl_success : out_of_memory();
}

/* Replaces `*arena`, which may be null. */
static status grow(scratch *s, size_t size, const void *graph_owner, allocation **arena)
{
    /* Freeing would wait for the device in the middle of a capture. */
    if (*arena && graph_owner)
        TRY(keep_for_graph(s, graph_owner, *arena));
    /* Growing by half bounds the sum of the arenas that graphs keep. */
    if (*arena && (*arena)->counted.references > 1)
        size = max64(size, (*arena)->size + (*arena)->size / 2);
    release(*arena);
    *arena = NULL;
    list(s);
    return error_about("scratch memory", allocation_create(arena, s->context, size, false));
}

status scratch_borrow(scratch *s, size_t size, const void *owner, const void *graph_owner,
                      allocation **out)
{
    *out = atomic_exchange(&s->arena, NULL);
    status result = dnnl_success;
    if (!*out || (*out)->size < size) {
        result = grow(s, size, graph_owner, out);
        if (result == dnnl_success)
            s->sized_for = owner;
    }
    if (result == dnnl_success && graph_owner)
        result = keep_for_graph(s, graph_owner, *out);
    if (result != dnnl_success)
        scratch_return(s, *out);
    return result;
}

void scratch_return(scratch *s, allocation *arena)
{
    s->arena = arena;
    if (!s->sized_for)
        release(atomic_exchange(&s->arena, NULL));
}

static allocation *unlink_arena(graph_arena **link)
{
    graph_arena *kept = *link;
    allocation *arena = kept->arena;
    *link = kept->next;
    free(kept);
    return arena;
}

void scratch_free(scratch *s)
{
    if (!s->is_listed)
        return;
    brief_lock();
    scratch **link = &listed;
    while (*link != s)
        link = &(*link)->next;
    *link = s->next;
    brief_unlock();
    release(s->arena);
    while (s->in_graphs)
        release(unlink_arena(&s->in_graphs));
}

static allocation *take_any_of(const void *owner)
{
    for (scratch *s = listed; s; s = s->next) {
        for (graph_arena **link = &s->in_graphs; *link; link = &(*link)->next)
            if ((*link)->owner == owner)
                return unlink_arena(link);
        const void *expected = owner;
        if (!atomic_compare_exchange_strong(&s->sized_for, &expected, NULL))
            continue;
        allocation *arena = atomic_exchange(&s->arena, NULL);
        if (arena)
            return arena;
    }
    return NULL;
}

void scratch_forget(const void *owner)
{
    /* One at a time, since no driver may be called under the brief lock. */
    allocation *arena;
    do {
        brief_lock();
        arena = take_any_of(owner);
        brief_unlock();
        release(arena);
    } while (arena);
}

void scratch_disown(const void *owner)
{
    brief_lock();
    for (scratch *s = listed; s; s = s->next) {
        const void *expected = owner;
        atomic_compare_exchange_strong(&s->sized_for, &expected, s);
    }
    brief_unlock();
}

void scratch_trim(void)
{
    brief_lock();
    for (scratch *s = listed; s; s = s->next)
        s->sized_for = NULL;
    brief_unlock();
    scratch_forget(NULL);
}
