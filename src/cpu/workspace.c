#include "cpu/workspace.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_key_t key;
static atomic_bool has_key;

static void create_key(void)
{
    has_key = pthread_key_create(&key, free) == 0;
}

workspace *thread_workspace(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!has_key && (pthread_once(&once, create_key) != 0 || !has_key))
        return NULL;
    workspace *own = pthread_getspecific(key);
    if (own)
        return own;
    own = aligned_alloc(_Alignof(workspace), sizeof *own);
    if (own && pthread_setspecific(key, own) == 0)
        return own;
    free(own);
    return NULL;
}
