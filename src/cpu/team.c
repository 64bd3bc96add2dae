#include "cpu/team.h"

#include "core/thread_state.h"

#include <omp.h>
#include <pthread.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define HAS_HAD_THREADS (!__libc_single_threaded)
#else
#define HAS_HAD_THREADS true
#endif

static _Thread_local bool forks_beside_threads, may_have_lost_pool;

bool may_lead_team(void)
{
    return !omp_in_parallel() && omp_get_max_threads() > 1;
}

static void run_parallel(void (*work)(const void *job), const void *job)
{
#pragma omp parallel
    {
        IN_DEFAULT_FLOAT_STATE;
        work(job);
    }
}

void run_on_team(void (*work)(const void *job), const void *job)
{
    if (!may_have_lost_pool) {
        run_parallel(work, job);
        return;
    }
    /* A child has only the thread that forked, and libgomp would wait for its pool for ever,
     * whether we or the program started that. A nested region gets new threads instead. */
    const int threads = omp_get_max_threads();
#pragma omp parallel num_threads(1)
    {
        omp_set_num_threads(threads);
        run_parallel(work, job);
    }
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
