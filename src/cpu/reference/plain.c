/* The task that all plain implementations share, and their index arithmetic. */
#include "cpu/reference/plain.h"

#include "cpu/reference/interpreter.h"
#include "cpu/team.h"

#include <stdlib.h>
#include <string.h>

/* Below this many elements, waking other threads costs more than it saves. */
enum { SMALL_WORK = 1 << 15 };

typedef struct {
    cpu_task base;
    piece_function *run;
    _Alignas(step) char step[]; /* cut short after its last view */
} plain_task;

static void run_piece(const void *self, const bindings *buffers, int64_t piece)
{
    const plain_task *t = self;
    t->run((const step *)t->step, buffers, piece);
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
    const size_t size = sizeof(plain_task) + step_size(s);
    plain_task *t = malloc(size);
    if (!t)
        return out_of_memory();
    *t = (plain_task){{{&methods}, run_piece, count, count > 1 && cost > SMALL_WORK / count}, run};
    memcpy(t->step, s, step_size(s));
    plan_add_task(p, &t->base.base, size);
    return dnnl_success;
}

void unravel(int64_t flat, const int64_t *dims, int rank, int64_t *index)
{
    for (int axis = rank - 1; axis >= 0; axis--) {
        const bool ends = flat < dims[axis]; /* most do, and a division is slow */
        index[axis] = ends ? flat : flat % dims[axis];
        flat = ends ? 0 : flat / dims[axis];
    }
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
    if (rank == 0)
        return;
    int axis = rank - 1;
    for (index[axis] += distance; axis > 0 && index[axis] == dims[axis]; index[--axis]++)
        index[axis] = 0;
}

void subtract_zero_point(const source_zero_point *z, const bindings *buffers, int64_t channel,
                         double *values, int count)
{
    real zero_point = 0;
    for (int i = 0; i < count && z->value.type; i++) {
        if (i == 0 || z->value.strides[0])
            load_elements(&z->value, buffers, z->value.offset + (channel + i) * z->value.strides[0],
                          0, 1, &zero_point, 1);
        values[i] -= zero_point;
    }
}
