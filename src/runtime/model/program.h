/* A model, or its first part, compiled for one set of shapes. Counted. */
#pragma once

#include "graph/fusion/lower_terms.h"
#include "plan/plan.h"
#include "runtime/model/model.h"

typedef struct {
    int slot, argument;
    buffer constant;    /* has no handle if it is the argument */
    allocation *holder; /* of that; null if it is the caller's own */
} program_source;

/* The launches of one run, captured for the buffers that it had. */
typedef struct {
    digest buffers;
    void *graph; /* null until they come a second time */
} replay;

enum { MOST_REPLAYS = 8 };

typedef struct {
    shared counted;
    context *context;
    plan plan;
    int source_count, result_count;
    program_source *sources;
    int64_t *result_sizes; /* in bytes */

    /* A probe computes a value that later shapes depend on. Its other results are carried over:
     * they become further arguments. It needs no plan if the value is an argument already. */
    bool is_probe;
    int probed_argument; /* or -1 */
    /* If it is positive, the value is the larger of this and the argument, one s32. Lengths that
     * fit a cache thus share a program, and are read without a launch. */
    int32_t least;

    /* One that has these only asks the caller where the outputs go. */
    shape *output_shapes;

    /* Otherwise the results are the model's outputs, and then a byte for each check. */
    int check_count;
    char **check_messages;

    replay replays[MOST_REPLAYS];
    int next_replay;
} program;

program *program_create(term_graph *g, context *c);
/* Keeps the messages of the graph's checks. Gives a byte for each, or null if there are none. */
term *program_take_checks(program *p, term_graph *g);
/* Fuses, plans and compiles. The request's target is filled in here. */
void program_compile(program *p, model *m, term_graph *g, term_request wanted, bool is_aligned);
/* Only starts the compiles, whose kernels the same request then finds. */
void program_start(program *p, const model *m, term_graph *g, term_request wanted);
/* Queues a run. The caller holds the model's lock, if the driver can capture. With a null `arena`,
 * the stream finds one. */
status program_submit(program *p, model *m, stream *s, const tensor_place *arguments,
                      const tensor_place *results, const buffer *arena);
