/* In the examples, a function that fails returns false or NULL and leaves a sentence here. */
#pragma once

#include "oneapi/dnnl/dnnl.h"

#include <stdbool.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* Replaces this thread's message. An argument may be the old message. */
__attribute__((format(printf, 1, 2))) void failure_set(const char *format, ...);
const char *failure_message(void);

/* Turns the status of the library call whose text is `call` into a truth value and a message. */
bool failure_check(dnnl_status_t status, const char *call);

/* Like calloc, but leaves a message. */
void *allocate(size_t count, size_t size);

#define FAIL(...) (failure_set(__VA_ARGS__), false)
#define OK(call) failure_check(call, #call)

#define TRY(success)      \
    do {                  \
        if (!(success))   \
            return false; \
    } while (0)
