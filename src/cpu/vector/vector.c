/* The task that all vector implementations share. */
#include "cpu/vector/vector.h"

#include "core/integers.h"
#include "cpu/team.h"

#include <math.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Below this cost, waking other threads takes longer than it saves. */
static const double SMALL_WORK = 1 << 17;

/* A thread claims about this many runs of its own pieces. */
enum { CLAIMS = 32, MOST_SHARES = 256 };

typedef struct {
    _Alignas(CACHE_LINE) _Atomic int64_t next;
    int64_t end;
} share;

typedef struct {
    const vector_task *task;
    const bindings *buffers;
    share *shares;
    int count;
    int64_t claim;
} team_job;

/* Each thread runs its own range of pieces, whose operands stay in its cache. Then it steals from
 * the other ranges, since a shared or slower core falls behind. */
static void run_shares(const void *job)
{
    const team_job j = *(const team_job *)job;
    for (int i = 0, own = omp_get_thread_num(); i < j.count; i++) {
        share *s = &j.shares[(own + i) % j.count];
        while (atomic_load_explicit(&s->next, memory_order_relaxed) < s->end) {
            const int64_t first =
                atomic_fetch_add_explicit(&s->next, j.claim, memory_order_relaxed);
            for (int64_t piece = first; piece < min64(first + j.claim, s->end); piece++)
                j.task->run_piece(j.task, j.buffers, piece);
        }
    }
    end_streaming();
}

static void run_in_team(const vector_task *t, const bindings *buffers)
{
    const int count = (int)min64(min64(omp_get_max_threads(), MOST_SHARES), t->piece_count);
    const int64_t least = t->piece_count / count, rest = t->piece_count % count;
    share shares[count];
    for (int i = 0; i < count; i++) {
        atomic_init(&shares[i].next, i * least + min64(i, rest));
        shares[i].end = (i + 1) * least + min64(i + 1, rest);
    }
    run_on_team(run_shares, &(team_job){t, buffers, shares, count, max64(least / CLAIMS, 1)});
}

static status run_pieces(const task *self, const queue *q, const bindings *buffers)
{
    (void)q;
    const vector_task *t = (const vector_task *)self;
    if (t->piece_count > 1 && t->cost >= SMALL_WORK && may_lead_team()) {
        run_in_team(t, buffers);
    } else {
        for (int64_t piece = 0; piece < t->piece_count; piece++)
            t->run_piece(t, buffers, piece);
        end_streaming();
    }
    return dnnl_success;
}

static void free_programs(vector_task *t)
{
    for (int i = 0; i < MAX_PROGRAMS; i++)
        free(t->programs[i]);
}

static void destroy(task *self)
{
    free_programs((vector_task *)self);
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
        free_programs(t);
        return so_far == dnnl_success ? out_of_memory() : so_far;
    }
    t->base.methods = &methods;
    size_t held = size;
    for (int i = 0; i < MAX_PROGRAMS && t->programs[i]; i++)
        held += sizeof(tile_program) + t->programs[i]->length * sizeof(instruction);
    plan_add_task(p, memcpy(copy, t, size), held);
    return dnnl_success;
}
