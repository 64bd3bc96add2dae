/* The struct behind anydnn_model_t. */
#pragma once

#include "core/cache.h"
#include "graph/fusion/lower_terms.h"
#include "graph/onnx/model_graph.h"
#include "runtime/memory.h"
#include "runtime/stream.h"

/* Where a tensor starts. Only an opaque buffer has an offset. */
typedef struct {
    buffer buffer;
    int64_t offset;
} tensor_place;

/* Checks that `m` holds such a tensor, which is not empty. */
status find_place(const memory *m, element_type type, const shape *s, tensor_place *out);

/* A constant on the device, in the form that some step reads. */
typedef struct device_constant {
    digest key;
    allocation *allocation;
    struct device_constant *next;
} device_constant;

typedef struct anydnn_model {
    engine *engine;
    anydnn_precision_t precision;
    pthread_mutex_t lock; /* for the rest */
    model_graph graph;
    bool has_run;
    anydnn_scratch_callback_t get_scratch;
    uint64_t seed; /* its low half counts the runs */

    cache programs; /* by the shapes of the inputs, and the values that have been read so far */
    void *constant_tree;
    device_constant *constants; /* the same, as a list */
    allocation *block;          /* for the constants that are being made; or null */
    size_t block_used;
    int staging_count;
    allocation **staging; /* a run takes these in turn, and waits before it ends if it took any */
    queue capture_queue;  /* has no context until it is needed */
} model;

status model_create(model **out, engine *e, anydnn_precision_t precision);
void model_destroy(model *m);

/* Names the value in a failure's message. */
status about_value(const char *role, const model_value *v, status result);

status model_copy_constant(model *m, const char *name, element_type type, int rank,
                           const int64_t *dims, const void *elements);
status model_share_constant(model *m, const char *name, element_type type,
                            const anydnn_tensor_t *t);
/* Comes before the calls of the next function for these. */
void model_reserve_constants(model *m, const term_source *sources);
/* Where a constant term lies on the device. `holder` gets a reference that keeps it there. */
buffer model_constant(model *m, term *t, allocation **holder);
/* Frees the constants that no program uses. */
void model_trim(model *m);
/* All of them. Those that a recording uses last as long as it does. */
void model_drop_constants(model *m);

status model_precompile(model *m, int count, const anydnn_tensor_t *inputs);
status model_run(model *m, stream *s, int count, const anydnn_tensor_t *inputs,
                 anydnn_output_callback_t get_output, void *user_data);
