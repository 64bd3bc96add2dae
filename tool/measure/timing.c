#include "measure/timing.h"

#include "anydnn/anydnn.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { SAMPLES = 15, MAX_CALLS = 1024, CALLS_IN_QUEUE = 64 };

/* Starting a replay and waiting for it take about 10 microseconds, which this hides. */
static const double seconds_per_replay = 2e-3;

static double read_clock(clockid_t clock)
{
    struct timespec t;
    clock_gettime(clock, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static double now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static int ascending(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double median(double *samples, int count)
{
    qsort(samples, count, sizeof *samples, ascending);
    return (samples[count / 2] + samples[(count - 1) / 2]) / 2;
}

static bool execute(const measurement *t, const inputs *in, dnnl_stream_t stream, int calls)
{
    for (int i = 0; i < calls; i++)
        if (!succeeded(
                dnnl_primitive_execute(t->primitive, stream, in->count, in->set[i % INPUT_SETS])))
            return false;
    return true;
}

static bool time_directly(measurement *t, const inputs *in, dnnl_stream_t stream, int calls)
{
    const double start = now();
    const bool ok = execute(t, in, stream, calls) && succeeded(dnnl_stream_wait(stream));
    t->seconds = (now() - start) / calls;
    return ok;
}

static bool time_replays(measurement *t, const inputs *in, dnnl_stream_t stream, int calls,
                         double deadline)
{
    if (!succeeded(anydnn_stream_begin_recording(stream)))
        return false;
    bool ok = execute(t, in, stream, calls);
    anydnn_recording_t recording = NULL;
    const dnnl_status_t ended = anydnn_stream_end_recording(stream, &recording);
    ok = ok && succeeded(ended);

    double samples[SAMPLES];
    int count = 0;
    while (ok && count < SAMPLES && (!count || now() < deadline)) {
        const double start = now();
        ok = succeeded(anydnn_stream_replay(stream, recording)) &&
             succeeded(dnnl_stream_wait(stream));
        samples[count++] = (now() - start) / calls;
    }
    if (ok)
        t->seconds = median(samples, count);
    anydnn_recording_destroy(recording);
    return ok;
}

/* Such a copy cannot be recorded. */
static bool crosses_engines(const problem *p)
{
    for (int i = 0; i < p->operand_count; i++)
        if (p->operands[i].is_on_host)
            return true;
    return false;
}

bool measurement_time(measurement *t, const inputs *in, dnnl_stream_t stream, double budget)
{
    /* The first call warms up, and the next ones tell how many a replay needs. */
    if (!time_directly(t, in, stream, 1))
        return false;
    const double deadline = now() + budget;
    if (t->seconds * INPUT_SETS > budget && !time_directly(t, in, stream, 1))
        return false;
    if (t->seconds * INPUT_SETS > budget)
        return true;
    double unused;
    if (crosses_engines(t->problem))
        return time_calls(t, in, stream, budget, &unused);
    if (!time_directly(t, in, stream, INPUT_SETS))
        return false;
    const double rounds = ceil(seconds_per_replay / (t->seconds * INPUT_SETS));
    return time_replays(t, in, stream, (int)fmin(rounds * INPUT_SETS, MAX_CALLS), deadline);
}

bool time_calls(measurement *t, const inputs *in, dnnl_stream_t stream, double budget,
                double *processor_seconds)
{
    if (!time_directly(t, in, stream, INPUT_SETS))
        return false;
    const double deadline = now() + budget;
    double wall[SAMPLES], processor[SAMPLES];
    int count = 0;
    for (; count < SAMPLES && (!count || now() < deadline); count++) {
        const double start = read_clock(CLOCK_THREAD_CPUTIME_ID);
        if (!time_directly(t, in, stream, INPUT_SETS))
            return false;
        processor[count] = (read_clock(CLOCK_THREAD_CPUTIME_ID) - start) / INPUT_SETS;
        wall[count] = t->seconds;
    }
    t->seconds = median(wall, count);
    *processor_seconds = median(processor, count);
    return true;
}

bool time_on_host(const_dnnl_primitive_t primitive, dnnl_stream_t stream, int count,
                  const dnnl_exec_arg_t *arguments, double *seconds)
{
    double samples[SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
        const double start = now();
        for (int i = 0; i < CALLS_IN_QUEUE; i++)
            if (!succeeded(dnnl_primitive_execute(primitive, stream, count, arguments)))
                return false;
        samples[sample] = (now() - start) / CALLS_IN_QUEUE;
        if (!succeeded(dnnl_stream_wait(stream)))
            return false;
    }
    *seconds = median(samples, SAMPLES);
    return true;
}
