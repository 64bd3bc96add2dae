/* The task that all plain implementations share, and their index arithmetic. */
#include "cpu/reference/plain.h"

#include "cpu/team.h"

#include <stdlib.h>
#include <string.h>

/* Below this many elements, waking other threads costs more than it saves. */
enum { SMALL_WORK = 1 << 15 };

typedef struct {
    task base;
    piece_function *run;
    int64_t count;
    bool threaded;
    _Alignas(step) char step[]; /* cut short after its last view */
} piecewise_task;

typedef struct {
    const piecewise_task *task;
    const step *step;
    const bindings *buffers;
} team_job;

static void run_share(const void *job)
{
    const team_job *j = job;
#pragma omp for schedule(static) nowait
    for (int64_t piece = 0; piece < j->task->count; piece++)
        j->task->run(j->step, j->buffers, piece);
}

static status run_pieces(const task *self, const queue *q, const bindings *buffers)
{
    (void)q;
    const piecewise_task *t = (const piecewise_task *)self;
    const step *s = (const step *)t->step;
    if (!t->threaded || !may_lead_team()) {
        for (int64_t piece = 0; piece < t->count; piece++)
            t->run(s, buffers, piece);
        return dnnl_success;
    }
    run_on_team(run_share, &(team_job){t, s, buffers});
    return dnnl_success;
}

static void destroy(task *self)
{
    free(self);
}

status plan_pieces(planner *p, const step *s, piece_function *run, int64_t count, int64_t cost)
{
    static const task_methods methods = {.run = run_pieces, .destroy = destroy};
    if (!plan_offer(p, "f64"))
        return passed_over();
    const size_t size = sizeof(piecewise_task) + step_size(s);
    piecewise_task *t = malloc(size);
    if (!t)
        return out_of_memory();
    *t = (piecewise_task){{&methods}, run, count, count > 1 && cost > SMALL_WORK / count};
    memcpy(t->step, s, step_size(s));
    plan_add_task(p, &t->base, size);
    return dnnl_success;
}

void unravel(int64_t flat, const int64_t *dims, int rank, int64_t *index)
{
    for (int axis = rank - 1; axis >= 0; flat /= dims[axis--])
        index[axis] = flat % dims[axis];
}

void unravel_tap(int64_t flat, const sliding_axis *spatial, int rank, int64_t *tap)
{
    for (int i = rank - 1; i >= 0; flat /= spatial[i--].taps)
        tap[i] = flat % spatial[i].taps;
}

bool locate_tap(const sliding_axis *spatial, int rank, const int64_t *position, const int64_t *tap,
                int64_t *source)
{
    for (int i = 0; i < rank; i++) {
        const sliding_axis *a = &spatial[i];
        source[i] = position[i] * a->stride + tap[i] * a->dilation - a->padding;
        if (source[i] < 0 || source[i] >= a->extent)
            return false;
    }
    return true;
}

void advance_index(int64_t *index, const int64_t *dims, int rank, int64_t distance)
{
    int axis = rank - 1;
    for (index[axis] += distance; axis > 0 && index[axis] == dims[axis]; index[--axis]++)
        index[axis] = 0;
}
