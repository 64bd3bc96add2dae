/* The task that all vector implementations share. */
#include "cpu/vector/vector.h"

#include "cpu/team.h"

#include <stdlib.h>
#include <string.h>

/* Below this cost, waking other threads takes longer than it saves. */
static const double SMALL_WORK = 1 << 17;

static status run_pieces(const task *self, const queue *q, const buffer *buffers)
{
    (void)q;
    const vector_task *t = (const vector_task *)self;
    if (t->piece_count == 1 || t->cost < SMALL_WORK || !may_lead_team()) {
        for (int64_t piece = 0; piece < t->piece_count; piece++)
            t->run_piece(t, buffers, piece);
        return dnnl_success;
    }
#pragma omp parallel for schedule(static)
    for (int64_t piece = 0; piece < t->piece_count; piece++)
        t->run_piece(t, buffers, piece);
    return dnnl_success;
}

static void free_routines(vector_task *t)
{
    for (int i = 0; i < MAX_ROUTINES; i++)
        free(t->routines[i]);
}

static void destroy(task *self)
{
    free_routines((vector_task *)self);
    free(self);
}

status offer_vectors(planner *p)
{
    /* The plain implementation is the reference, and so must be plain in all its steps. */
    if (p->stage != PLANNING_MAIN && !p->is_first_choice)
        return passed_over();
    return plan_offer(p, "%s", choose_kernels().name) ? dnnl_success : passed_over();
}

status add_vector_task(planner *p, vector_task *t, size_t size, status so_far)
{
    static const task_methods methods = {.run = run_pieces, .destroy = destroy};
    task *copy = so_far == dnnl_success ? malloc(size) : NULL;
    if (!copy) {
        free_routines(t);
        return so_far == dnnl_success ? out_of_memory() : so_far;
    }
    t->base.methods = &methods;
    plan_add_task(p, memcpy(copy, t, size));
    return dnnl_success;
}
