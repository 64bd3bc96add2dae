#include "plan/memory.h"

#include "plan/arena.h"

#include <limits.h>
#include <stdlib.h>

/* Scratch memory serves each run, and that of the setup the tasks which run once. What passes from
 * the setup to the runs is kept. */
typedef enum { NO_ARENA, SCRATCH_ARENA, SETUP_ARENA, CONSTANTS_ARENA } arena_kind;

typedef struct {
    const stage_list *stages;
    const lifetime *lifetimes;
    int *runs_before; /* for each task's number, how many earlier tasks do not run once */
    arena_block *blocks;
} inventory;

static arena_kind arena_of(const inventory *all, int slot)
{
    const buffer_kind kind = all->stages->buffers[slot].kind;
    const lifetime life = all->lifetimes[slot];
    if ((kind != BUFFER_TEMPORARY && kind != BUFFER_CONSTANT) || life.last < life.first)
        return NO_ARENA;
    const int *runs = all->runs_before;
    if (kind == BUFFER_TEMPORARY && runs[life.first + 1] > runs[life.first])
        return SCRATCH_ARENA;
    return runs[life.last + 1] > runs[life.first] ? CONSTANTS_ARENA : SETUP_ARENA;
}

static status fill_arena(const inventory *all, arena_kind arena, plan *out, size_t *size)
{
    int count = 0;
    for (int slot = 0; slot < out->slot_count; slot++) {
        const virtual_buffer *b = &all->stages->buffers[slot];
        if (arena_of(all, slot) != arena)
            continue;
        /* Constants are all uploaded before the first task. */
        const int first = b->kind == BUFFER_CONSTANT ? 0 : all->lifetimes[slot].first;
        const int last = arena == CONSTANTS_ARENA ? INT_MAX : all->lifetimes[slot].last;
        all->blocks[count++] = (arena_block){b->size, first, last, slot};
    }
    TRY(pack_arena(all->blocks, count, size));
    for (const arena_block *b = all->blocks; b < all->blocks + count; b++)
        out->placements[b->owner] = (placement){
            arena == CONSTANTS_ARENA ? CONSTANTS_ROOT : SCRATCH_ROOT, .offset = b->offset};
    return dnnl_success;
}

static status place_all(const inventory *all, plan *out)
{
    int number = 0;
    for (const task *t = out->tasks; t; t = t->next, number++)
        all->runs_before[number + 1] = all->runs_before[number] + !t->runs_once;
    TRY(fill_arena(all, SCRATCH_ARENA, out, &out->scratch_size));
    TRY(fill_arena(all, SETUP_ARENA, out, &out->setup_size));
    TRY(fill_arena(all, CONSTANTS_ARENA, out, &out->constants_size));
    for (int slot = 0; slot < out->slot_count; slot++) {
        const virtual_buffer *b = &all->stages->buffers[slot];
        const placement whole = out->placements[b->whole];
        if (b->kind == BUFFER_ARGUMENT || b->kind == BUFFER_PARAMETER)
            out->placements[slot] = (placement){slot, b->kind == BUFFER_PARAMETER};
        if (b->kind == BUFFER_SLICE)
            out->placements[slot] =
                (placement){whole.root, false, whole.offset + b->first, b->stride};
        if (b->kind != BUFFER_CONSTANT || arena_of(all, slot) == NO_ARENA)
            continue;
        constant_upload *upload = APPEND(out->uploads, out->upload_count);
        if (!upload)
            return out_of_memory();
        *upload = (constant_upload){slot, b->values, b->size};
    }
    return dnnl_success;
}

status place_buffers(const stage_list *l, const lifetime *lifetimes, plan *out)
{
    int tasks = 0;
    for (const task *t = out->tasks; t; t = t->next)
        tasks++;
    out->slot_count = l->buffer_count;
    out->placements = calloc(l->buffer_count, sizeof *out->placements);
    const inventory all = {l, lifetimes, calloc(tasks + 1, sizeof(int)),
                           malloc(l->buffer_count * sizeof(arena_block))};
    const status result =
        out->placements && all.runs_before && all.blocks ? place_all(&all, out) : out_of_memory();
    free(all.runs_before);
    free(all.blocks);
    return result;
}

void list_memory(text *out, const stage_list *l, const lifetime *lifetimes, const plan *placed)
{
    int number = 0;
    for (const task *t = placed->tasks; t; t = t->next, number++)
        if (t->repeats || t->runs_once)
            text_print(out, "tasks %d to %d run %" PRId64 " time%s\n", number,
                       number + (t->repeats ? t->loop_length - 1 : 0), t->repeats ? t->repeats : 1,
                       t->repeats ? "s" : ", when the plan is prepared");
    for (int slot = 0; slot < l->buffer_count; slot++) {
        const virtual_buffer *b = &l->buffers[slot];
        const placement *at = &placed->placements[slot];
        if (b->kind == BUFFER_SLICE)
            text_print(out, "@%d: @%d + %" PRId64 " + %" PRId64 " bytes for each iteration\n", slot,
                       b->whole, b->first, b->stride);
        else if (b->size && b->kind != BUFFER_ARGUMENT &&
                 lifetimes[slot].last >= lifetimes[slot].first)
            text_print(out, "@%d: %" PRId64 " bytes at %s + %" PRId64 " for tasks %d to %d\n", slot,
                       b->size, at->root == CONSTANTS_ROOT ? "constants" : "scratch", at->offset,
                       lifetimes[slot].first, lifetimes[slot].last);
    }
}
