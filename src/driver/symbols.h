/* Loading vendors' libraries. */
#pragma once

#include "core/error.h"

#include <pthread.h>

/* `table` is a struct of as many function pointers as `names` has before its null. */
status load_symbols(const char *file, const char *const *names, void *table, void **library);

/* One-time initialisation that is retried after a failure, so that each failure has its message. */
typedef struct {
    pthread_mutex_t lock;
    bool succeeded;
} attempt;

#define NOT_ATTEMPTED             \
    {                             \
        PTHREAD_MUTEX_INITIALIZER \
    }

status attempt_until_success(attempt *a, status (*action)(void));
