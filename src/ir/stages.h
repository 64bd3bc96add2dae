/* What lowering records and the planner reads: steps in order, over virtual buffers. Nothing here
 * depends on a device, and no buffer has an address yet. */
#pragma once

#include "ir/step.h"

typedef enum {
    BUFFER_ARGUMENT,  /* each execution supplies it */
    BUFFER_PARAMETER, /* likewise, but as one value on the host, whose bits are the handle */
    BUFFER_TEMPORARY, /* the planner places it */
    BUFFER_CONSTANT,  /* likewise, and fills it once from the host */
    BUFFER_SLICE,     /* a part of another, which moves with a loop's iteration */
} buffer_kind;

/* A view's slot is the index of one of these. Sizes are in bytes. */
typedef struct {
    buffer_kind kind;
    int64_t size;          /* of an argument, 0 unless it is unchanging */
    const void *values;    /* of a constant; they must outlast the plan */
    int whole;             /* of a slice: the slot that it is a part of, */
    int64_t first, stride; /* and where it starts in iteration i: first + i * stride */
    bool is_unchanging;    /* of an argument: no work that is under way can write it */
} virtual_buffer;

typedef struct {
    step *step;   /* cut short after its last view */
    bool is_main; /* the first such stage names the primitive, and has its alternatives listed */
    /* At the head of a loop: how many stages it has, and how often they run. Else 0. */
    int loop_length;
    int64_t repeats;
} stage;

typedef struct {
    int buffer_count, stage_count;
    virtual_buffer *buffers;
    stage *stages;
    bool adds_helpers;     /* while it is set, no stage is a main one */
    bool is_out_of_memory; /* a buffer was not added; the next stage reports it */
    struct {
        int64_t repeats; /* 0 outside a loop */
        int first_stage, first_buffer;
    } loop;
} stage_list;

/* Slots 1 to `arguments` are the arguments. Free the list even if this fails. */
status stages_init(stage_list *l, int arguments);
void stages_free(stage_list *l);

/* Adds an argument, and returns its slot. */
int stages_argument(stage_list *l);
/* These two give a view of the start of a new buffer, with strides left zero. */
view stages_temporary(stage_list *l, dtype type, int64_t elements);
view stages_constant(stage_list *l, dtype type, int64_t elements, const void *values);
/* In a loop: the slot that lies `stride` bytes further in each iteration, or if that is negative,
 * that comes back from the far end. */
int stages_slice(stage_list *l, int whole, int64_t stride);

/* Records a copy of the step. */
status stages_add(stage_list *l, const step *s, bool is_main);

/* The stages between these two run `repeats` times, which is at least 1. Loops do not nest. */
void stages_begin_loop(stage_list *l, int64_t repeats);
void stages_end_loop(stage_list *l);

/* Whether both write only temporaries, and none that the other touches. Arguments may overlap. */
bool stages_are_independent(const stage_list *l, const stage *a, const stage *b);

/* The slot whose memory `slot` lies in. */
static inline int whole_slot(const stage_list *l, int slot)
{
    return l->buffers[slot].kind == BUFFER_SLICE ? l->buffers[slot].whole : slot;
}
