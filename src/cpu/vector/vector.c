/* The task that all vector implementations share. */
#include "cpu/vector/vector.h"

#include "core/integers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Below this cost, waking other threads takes longer than it saves. */
static const double SMALL_WORK = 1 << 16;

void free_task_code(vector_task *t)
{
    for (int i = 0; i < MAX_PROGRAMS; i++)
        tile_program_free(t->programs[i]);
    for (int i = 0; i < MAX_MICROKERNELS; i++)
        release(t->code[i]);
    memset(t->programs, 0, sizeof t->programs);
    memset(t->code, 0, sizeof t->code);
}

static void destroy(task *self)
{
    free_task_code((vector_task *)self);
    free(self);
}

status check_short_sums(const step *s)
{
    if (sum_length(s) > LONGEST_F32_SUM || largest_integer_sum(s) > EXACT_IN_F32)
        return decline("f32 is too short for a sum of %" PRId64 " terms", sum_length(s));
    return dnnl_success;
}

bool has_finite_sum(const float *values, int count)
{
    typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));
    quad sums[4] = {0};
    int i = 0;
    for (; i + 16 <= count; i += 16)
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++)
            sums[j] += ((const quad *)(values + i))[j];
    const quad all = sums[0] + sums[1] + (sums[2] + sums[3]);
    float sum = all[0] + all[1] + (all[2] + all[3]);
    for (; i < count; i++)
        sum += values[i];
    return isfinite(sum);
}

bool can_run_twice(const planner *p, const epilogue *e)
{
    const virtual_buffer *buffers = p->stages->buffers;
    const ir_node *nodes = e->program.nodes, *end = nodes + e->program.node_count;
    for (const ir_node *store = nodes; store < end; store++)
        for (const ir_node *load = nodes; load < end && store->op == IR_STORE; load++) {
            if (load->op != IR_LOAD && load->op != IR_GATHER)
                continue;
            const int read = whole_slot(p->stages, e->views[load->index].slot),
                      written = whole_slot(p->stages, e->views[store->index].slot);
            if (read == written || (buffers[read].kind != BUFFER_TEMPORARY &&
                                    buffers[written].kind != BUFFER_TEMPORARY))
                return false;
        }
    return true;
}

size_t cache_size_of(const planner *p)
{
    enum { IF_UNKNOWN = 32 << 20 };
    return p->target.device->last_level_cache ? p->target.device->last_level_cache : IF_UNKNOWN;
}

status offer_vectors(planner *p)
{
    /* The plain implementation is the reference, and so must be plain in all its steps. */
    if (p->phase != PLANNING_MAIN && !p->is_first_choice)
        return passed_over();
    return plan_offer(p, "%s", choose_kernels().name) ? dnnl_success : passed_over();
}

status add_vector_task(planner *p, vector_task *t, size_t size, status so_far)
{
    static const task_methods methods = {.run = run_pieces, .destroy = destroy};
    task *copy = so_far == dnnl_success ? malloc(size) : NULL;
    if (!copy) {
        free_task_code(t);
        return so_far == dnnl_success ? out_of_memory() : so_far;
    }
    t->cpu.base.methods = &methods;
    t->cpu.is_worth_threads = t->cost >= SMALL_WORK;
    size_t held = size;
    for (int i = 0; i < MAX_PROGRAMS && t->programs[i]; i++)
        held += tile_program_size(t->programs[i]);
    for (int i = 0; i < MAX_MICROKERNELS; i++)
        held += share_of_code(t->code[i]);
    plan_add_task(p, memcpy(copy, t, size), held);
    return dnnl_success;
}
