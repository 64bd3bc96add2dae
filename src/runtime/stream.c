#include "runtime/stream.h"

#include "core/heap.h"
#include "core/thread_state.h"
#include "runtime/recording.h"

#include <stdlib.h>

static void destroy_stream(void *self)
{
    stream *s = self;
    scratch_free(&s->scratch);
    if (s->owns_queue)
        s->queue.context->driver->destroy_queue(&s->queue);
    if (s->capture_queue.context)
        s->queue.context->driver->destroy_queue(&s->capture_queue);
    pthread_mutex_destroy(&s->lock);
    release(s->engine);
    free(s->timings);
    free(s);
}

status stream_from_queue(stream **out, engine *e, queue q, bool owns_queue)
{
    stream *s = malloc(sizeof *s);
    if (!s) {
        if (owns_queue)
            q.context->driver->destroy_queue(&q);
        return out_of_memory();
    }
    *s = (stream){.engine = retain(e),
                  q,
                  owns_queue,
                  q.needs_barriers,
                  PTHREAD_MUTEX_INITIALIZER,
                  {q.context}};
    shared_init(&s->counted, destroy_stream);
    *out = s;
    return dnnl_success;
}

status stream_create(stream **out, engine *e)
{
    IN_DEFAULT_THREAD_STATE;
    queue q;
    TRY(e->context->driver->create_queue(e->context, &q));
    return stream_from_queue(out, e, q, true);
}

void stream_destroy(stream *s)
{
    recording *abandoned;
    if (s->recording && recording_end(s, &abandoned) == dnnl_success)
        recording_destroy(abandoned);
    release(s);
}

const queue *stream_capture_queue(const stream *s)
{
    return s->capture_queue.context ? &s->capture_queue : &s->queue;
}

static bool is_capturing(const queue *q)
{
    const driver *d = q->context->driver;
    return d->is_capturing && d->is_capturing(q);
}

bool stream_is_running(const stream *s)
{
    return !s->recording && !is_capturing(&s->queue);
}

status stream_check_running(const stream *s, const char *purpose)
{
    if (!stream_is_running(s))
        return invalid("the stream is %s, so it cannot %s",
                       s->recording ? "recording" : "being captured", purpose);
    return dnnl_success;
}

status stream_wait(stream *s)
{
    IN_DEFAULT_THREAD_STATE;
    TRY(stream_check_running(s, "be waited for"));
    return s->queue.context->driver->wait(&s->queue);
}

status stream_add_timing(stream *s, double milliseconds)
{
    if (!s->is_profiling)
        return dnnl_success;
    pthread_mutex_lock(&s->lock);
    uint64_t *added = APPEND(s->timings, s->timing_count);
    if (added)
        *added = (uint64_t)(milliseconds * 1e6);
    pthread_mutex_unlock(&s->lock);
    return added ? dnnl_success : out_of_memory();
}

status stream_run(stream *s, const work *w)
{
    const queue *q = s->recording ? stream_capture_queue(s) : &s->queue;
    if (w->scratch_size == 0)
        return w->run(w, q, (buffer){0});
    /* The caller's own graph is valid for as long as its primitives live. */
    const void *graph_owner = !is_capturing(q) ? NULL : s->recording ? s->recording : w->owner;
    allocation *arena;
    TRY(scratch_borrow(&s->scratch, w->scratch_size, w->owner, graph_owner, &arena));
    const status result = w->run(w, q, arena->buffer);
    scratch_return(&s->scratch, arena);
    return result;
}

status stream_submit(stream *s, const work *w)
{
    if (w->scratch_size == 0 && !s->recording)
        return stream_run(s, w);
    pthread_mutex_lock(&s->lock);
    const status result = s->recording ? recording_add(s, w) : stream_run(s, w);
    pthread_mutex_unlock(&s->lock);
    return result;
}
