#include "cpu/team.h"

#include "core/integers.h"
#include "core/thread_state.h"
#include "cpu/workspace.h"

#include <omp.h>
#include <pthread.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define HAS_HAD_THREADS (!__libc_single_threaded)
#else
#define HAS_HAD_THREADS true
#endif

static _Thread_local bool forks_beside_threads, may_have_lost_pool;

/* A thread takes its own share in about this many claims. */
enum { CLAIMS = 32 };

typedef struct {
    const cpu_task *task;
    const bindings *buffers;
    team_share *shares;
    int count;
    int64_t claim;
} team_job;

/* Makes the thread's non-temporal stores visible. */
static void fence_stores(void)
{
#ifdef __x86_64__
    __builtin_ia32_sfence();
#endif
}

/* Each thread runs its own range of pieces, whose operands stay in its cache. Then it steals from
 * the other ranges, since a shared or slower core falls behind. */
static void run_shares(team_job j)
{
    thread_workspace()->holds_state = false;
    for (int i = 0, own = omp_get_thread_num(); i < j.count; i++) {
        team_share *s = &j.shares[(own + i) % j.count];
        while (atomic_load_explicit(&s->next, memory_order_relaxed) < s->end) {
            const int64_t first =
                atomic_fetch_add_explicit(&s->next, j.claim, memory_order_relaxed);
            for (int64_t piece = first; piece < min64(first + j.claim, s->end); piece++)
                j.task->run_piece(j.task, j.buffers, piece);
        }
    }
    fence_stores();
}

/* A thread that gets no workspace leaves its share to the others. The leader has one. */
static void run_parallel(const team_job *job)
{
#pragma omp parallel
    if (thread_workspace()) {
        IN_DEFAULT_FLOAT_STATE;
        run_shares(*job);
    }
}

static void run_on_team(const cpu_task *t, const bindings *buffers, team_share *shares)
{
    const int threads = omp_get_max_threads();
    const int count = (int)min64(min64(threads, MOST_SHARES), t->piece_count);
    const int64_t least = t->piece_count / count, rest = t->piece_count % count;
    for (int i = 0; i < count; i++) {
        atomic_init(&shares[i].next, i * least + min64(i, rest));
        shares[i].end = (i + 1) * least + min64(i + 1, rest);
    }
    const team_job job = {t, buffers, shares, count, max64(least / CLAIMS, 1)};
    if (!may_have_lost_pool) {
        run_parallel(&job);
        return;
    }
    /* A child has only the thread that forked, and libgomp would wait for its pool for ever,
     * whether we or the program started that. A nested region gets new threads instead. */
#pragma omp parallel num_threads(1)
    {
        omp_set_num_threads(threads);
        run_parallel(&job);
    }
}

static bool meets_condition(const cpu_task *t, const bindings *buffers)
{
    const int32_t *values = (int32_t *)address_of(buffers, t->condition.slot) + t->condition.offset;
    bool are_small = true;
    for (int64_t i = 0; i < t->condition.count; i++)
        are_small &= values[i] >= -SMALL_ZERO_POINT && values[i] <= SMALL_ZERO_POINT;
    return are_small == t->condition.is_small;
}

status run_pieces(const task *self, const queue *q, const bindings *buffers)
{
    (void)q;
    const cpu_task *t = (const cpu_task *)self;
    workspace *own = thread_workspace();
    if (!own)
        return out_of_memory();
    if (t->condition.slot != NO_SLOT && !meets_condition(t, buffers))
        return dnnl_success;
    if (t->piece_count > 1 && t->is_worth_threads && !omp_in_parallel() &&
        omp_get_max_threads() > 1) {
        run_on_team(t, buffers, own->shares);
        return dnnl_success;
    }
    own->holds_state = false;
    for (int64_t piece = 0; piece < t->piece_count; piece++)
        t->run_piece(t, buffers, piece);
    fence_stores();
    return dnnl_success;
}

static void before_fork(void)
{
    forks_beside_threads = HAS_HAD_THREADS;
}

static void in_child(void)
{
    may_have_lost_pool |= forks_beside_threads;
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(before_fork, NULL, in_child);
}
