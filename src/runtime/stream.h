/* The struct behind dnnl_stream_t: a queue, its scratch memory, and what it is recording. */
#pragma once

#include "runtime/engine.h"
#include "runtime/scratch.h"

#include <pthread.h>

typedef struct anydnn_recording recording;

typedef struct dnnl_stream {
    shared counted;
    engine *engine;
    queue queue;
    bool owns_queue;
    bool is_out_of_order; /* as the caller sees it; our own work runs in order regardless */
    pthread_mutex_t lock; /* for the next five */
    scratch scratch;
    recording *_Atomic recording;
    queue capture_queue; /* where a stream of our own records; made when first needed */
    int timing_count;
    uint64_t *timings; /* of executions, in nanoseconds */
    bool is_profiling;
    void *threadpool; /* a caller's, only to give back */
} stream;

status stream_create(stream **out, engine *e);
/* With `owns_queue`, the stream destroys the queue, even if this fails. */
status stream_from_queue(stream **out, engine *e, queue q, bool owns_queue);
/* Gives up the caller's reference. */
void stream_destroy(stream *s);

/* Where a recording's graph is captured. */
const queue *stream_capture_queue(const stream *s);
/* False while its work is being recorded or captured, and so cannot be waited for. */
bool stream_is_running(const stream *s);
status stream_check_running(const stream *s, const char *purpose);
status stream_wait(stream *s);
/* Keeps the time of an execution, if it is profiling. */
status stream_add_timing(stream *s, double milliseconds);

/* Something to run now, or to keep for replay. */
typedef struct work work;
struct work {
    status (*run)(const work *self, const queue *q, buffer arena);
    const void *owner; /* counted; if its work needs scratch memory, it ends in scratch_forget() */
    const void *code;  /* lasts as long as the owner */
    void *data;        /* plain bytes, which a recording copies */
    size_t data_size;
    size_t scratch_size; /* to be found by the stream */
};

status stream_submit(stream *s, const work *w);
/* The caller holds the lock. */
status stream_run(stream *s, const work *w);
