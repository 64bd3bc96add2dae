#include "gpu/cache/compile_pool.h"

#include "core/thread_state.h"
#include "driver/fork.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

/* A compiler takes a few hundred megabytes, and recurses deeply. */
enum { MOST_THREADS = 32, STACK_SIZE = 32 << 20 };

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_progressed;
    compile_job *first, **last;
    int threads;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, &pool.first};

/* How glibc runs the destructors of C++'s thread_local objects. */
// NOLINTBEGIN(bugprone-reserved-identifier)
extern void *__dso_handle;
int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *library);
// NOLINTEND(bugprone-reserved-identifier)

static void drain_for(void *unused)
{
    (void)unused;
    compile_pool_drain();
}

/* A compiler must not be at work while exit() destroys its globals. It registers their destructors
 * as it goes, and later ones run first. But those of the exiting thread come before them all. */
static void drain_before_thread_ends(void)
{
    static _Thread_local bool is_registered;
    if (!is_registered)
        is_registered = __cxa_thread_atexit_impl(drain_for, NULL, &__dso_handle) == 0;
}

/* For an exit() on a thread that never asked for a compile. */
static void drain_at_exit(void)
{
    atexit(compile_pool_drain);
}

/* The lock is held, and `threads` counts this one. */
static void work_until_idle(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    while (pool.first) {
        compile_job *job = pool.first;
        pool.first = job->next;
        pool.last = pool.first ? pool.last : &pool.first;
        pthread_mutex_unlock(&pool.lock);
        job->run(job);
        pthread_once(&once, drain_at_exit);
        pthread_mutex_lock(&pool.lock);
        job->is_done = true;
        pthread_cond_broadcast(&pool.has_progressed);
        pthread_mutex_unlock(&pool.lock);
        release(job);
        pthread_mutex_lock(&pool.lock);
    }
    pool.threads--;
    pthread_cond_broadcast(&pool.has_progressed);
}

static void *work(void *unused)
{
    IN_DEFAULT_THREAD_STATE;
    pthread_mutex_lock(&pool.lock);
    work_until_idle();
    pthread_mutex_unlock(&pool.lock);
    return unused;
}

/* The thread takes none of the program's signals. */
static bool start_thread(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    const bool has_started = pthread_create(&thread, &attributes, work, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return has_started;
}

static int count_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : MOST_THREADS;
}

void compile_pool_submit(compile_job *job)
{
    drain_before_thread_ends();
    const int cores = count_cores();
    pthread_mutex_lock(&pool.lock);
    job->next = NULL;
    *pool.last = retain(job);
    pool.last = &job->next;
    if (pool.threads < cores && pool.threads < MOST_THREADS) {
        pool.threads++;
        if (!start_thread())
            work_until_idle();
    }
    pthread_mutex_unlock(&pool.lock);
}

static void move_to_front(compile_job *job)
{
    compile_job **link = &pool.first;
    while (*link && *link != job)
        link = &(*link)->next;
    if (!*link || link == &pool.first)
        return;
    *link = job->next;
    pool.last = job->next ? pool.last : link;
    job->next = pool.first;
    pool.first = job;
}

void compile_pool_wait(compile_job *job)
{
    pthread_mutex_lock(&pool.lock);
    if (!job->is_done)
        move_to_front(job);
    while (!job->is_done)
        pthread_cond_wait(&pool.has_progressed, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

/* A forked child has none of the threads, and perhaps a lock that one of them held. */
void compile_pool_drain(void)
{
    if (gpus_are_abandoned())
        return;
    pthread_mutex_lock(&pool.lock);
    while (pool.threads > 0)
        pthread_cond_wait(&pool.has_progressed, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}
