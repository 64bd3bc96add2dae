/* One run of a model.
 *
 * Its programs form a tree. The shapes of the inputs lead to the first. If that is a probe, the
 * value that it reads leads to the next, and so on until the shapes of the outputs are known. Where
 * the caller puts those leads to the program that computes them. Where a program is missing, the
 * model is traced once, and that trace makes all that are missing from there on. */
#pragma once

#include "runtime/model/program.h"

typedef struct {
    model *model;
    stream *stream;
    shape *input_shapes;
    bool is_aligned; /* each tensor starts on a multiple of BUFFER_ALIGNMENT */
    int *aliases;    /* as term_request has them; null until the outputs have their memory */
    struct run_outputs *outputs;

    int argument_count;
    tensor_place *arguments; /* the inputs, the seed, and what probes have carried */
    const void **on_host;    /* for each input, its elements, if the caller gave them there */
    int reading_count;
    void **readings; /* what each probe has read */
    digest key;      /* of the next program */
    int staged;      /* how many of the model's staging buffers it has taken */
} run;

/* A buffer of the model's own, for the rest of the run. */
status run_borrow(run *r, int64_t size, tensor_place *out);
status run_download(const run *r, void *to, tensor_place from, int64_t size);
status run_take_outputs(run *r, const shape *shapes);
/* Runs probes until the key leads to the program of the outputs, and gives a reference to that. */
status run_to_last_program(run *r, program **out);
