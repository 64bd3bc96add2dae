#include "cpu/team.h"

#include <omp.h>
#include <pthread.h>

static _Thread_local bool has_team, has_lost_team;

bool may_lead_team(void)
{
    if (has_lost_team || omp_in_parallel() || omp_get_max_threads() == 1)
        return false;
    has_team = true;
    return true;
}

/* A child has only the thread that forked, and libgomp would wait for its team for ever. */
static void lose_team(void)
{
    has_lost_team = has_team;
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, lose_team);
}
