#include "runtime/recording.h"
#include "core/thread_state.h"

#include <stdlib.h>
#include <string.h>

typedef struct kept_work {
    struct kept_work *next;
    work work;
    max_align_t data[];
} kept_work;

typedef struct kept_buffer {
    struct kept_buffer *next;
    allocation *allocation;
} kept_buffer;

struct anydnn_recording {
    stream *stream; /* held, for its scratch memory */
    kept_work *first, **last;
    kept_buffer *buffers;
    void *graph;
};

static const driver *driver_of(const stream *s)
{
    return s->queue.context->driver;
}

static status begin(stream *s)
{
    TRY(stream_check_running(s, "begin a recording"));
    const driver *d = driver_of(s);
    if (d->begin_capture && s->owns_queue && !s->capture_queue.context)
        TRY(d->create_capture_queue(s->queue.context, &s->capture_queue));
    recording *r = malloc(sizeof *r);
    if (!r)
        return out_of_memory();
    *r = (recording){retain(s), .last = &r->first};
    const status result =
        d->begin_capture ? d->begin_capture(stream_capture_queue(s)) : dnnl_success;
    if (result == dnnl_success)
        s->recording = r;
    else
        recording_destroy(r);
    return result;
}

status recording_begin(stream *s)
{
    pthread_mutex_lock(&s->lock);
    const status result = begin(s);
    pthread_mutex_unlock(&s->lock);
    return result;
}

status recording_add(stream *s, const work *w)
{
    recording *r = s->recording;
    kept_work *kept = malloc(sizeof *kept + w->data_size);
    if (!kept)
        return out_of_memory();
    kept->next = NULL;
    kept->work = *w;
    kept->work.data = memcpy(kept->data, w->data, w->data_size);
    retain(w->owner);
    *r->last = kept;
    r->last = &kept->next;
    return driver_of(s)->begin_capture ? stream_run(s, w) : dnnl_success;
}

static status keep_buffer(recording *r, const memory *m)
{
    allocation *held;
    TRY(allocation_holding(&held, m->engine->context, m->buffer));
    if (!held)
        return dnnl_success;
    kept_buffer *kept = malloc(sizeof *kept);
    if (!kept) {
        release(held);
        return out_of_memory();
    }
    *kept = (kept_buffer){r->buffers, held};
    r->buffers = kept;
    return dnnl_success;
}

status recording_keep_buffer(stream *s, const memory *m)
{
    if (!s->recording || !m || !m->engine || !m->buffer.handle)
        return dnnl_success;
    pthread_mutex_lock(&s->lock);
    const status result = s->recording ? keep_buffer(s->recording, m) : dnnl_success;
    pthread_mutex_unlock(&s->lock);
    return result;
}

status recording_end(stream *s, recording **out)
{
    IN_DEFAULT_THREAD_STATE;
    pthread_mutex_lock(&s->lock);
    recording *r = atomic_exchange(&s->recording, NULL);
    const status result = !r ? invalid("the stream is not recording")
                          : driver_of(s)->end_capture
                              ? driver_of(s)->end_capture(stream_capture_queue(s), &r->graph)
                              : dnnl_success;
    pthread_mutex_unlock(&s->lock);
    if (result == dnnl_success)
        *out = r;
    else if (r)
        recording_destroy(r);
    return result;
}

static status replay(stream *s, const recording *r)
{
    TRY(stream_check_running(s, "replay"));
    if (r->graph)
        return driver_of(s)->launch_graph(&s->queue, r->graph);
    for (const kept_work *kept = r->first; kept; kept = kept->next)
        TRY(stream_run(s, &kept->work));
    return dnnl_success;
}

status recording_replay(stream *s, const recording *r)
{
    IN_DEFAULT_THREAD_STATE;
    if (r->stream != s)
        return invalid("the recording was made on another stream");
    pthread_mutex_lock(&s->lock);
    const status result = replay(s, r);
    pthread_mutex_unlock(&s->lock);
    return result;
}

void recording_destroy(recording *r)
{
    if (r->graph)
        driver_of(r->stream)->destroy_graph(r->stream->queue.context, r->graph);
    while (r->first) {
        kept_work *kept = r->first;
        r->first = kept->next;
        release(kept->work.owner);
        free(kept);
    }
    while (r->buffers) {
        kept_buffer *kept = r->buffers;
        r->buffers = kept->next;
        release(kept->allocation);
        free(kept);
    }
    scratch_forget(r);
    release(r->stream);
    free(r);
}
