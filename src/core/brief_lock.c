#include "core/brief_lock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* A child could not unlock a recursive mutex, since its thread has another number. */
static _Thread_local int depth;

void brief_lock(void)
{
    if (depth++ == 0)
        pthread_mutex_lock(&lock);
}

void brief_unlock(void)
{
    if (--depth == 0)
        pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void hold_across_forks(void)
{
    pthread_atfork(brief_lock, brief_unlock, brief_unlock);
}
