/* cmocka, and a check of the examples' messages. */
#pragma once

#include "common/failure.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static inline void assert_refused(bool succeeded, const char *cause)
{
    if (succeeded || !strstr(failure_message(), cause))
        fail_msg("expected a failure with \"%s\", got \"%s\"", cause,
                 succeeded ? "success" : failure_message());
}

static inline void assert_done(bool succeeded)
{
    if (!succeeded)
        fail_msg("%s", failure_message());
}
