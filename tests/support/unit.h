/* cmocka, with the headers that it expects to come first. Only test programs include this. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "anydnn/anydnn.h"

#define assert_status(call, expected) check_status((call), (expected), #call, __FILE__, __LINE__)
#define assert_ok(call) assert_status(call, dnnl_success)

static inline void check_status(dnnl_status_t got, dnnl_status_t expected, const char *written,
                                const char *file, int line)
{
    if (got == expected)
        return;
    print_error("%s gave status %d, not %d. Last error: %s\n", written, got, expected,
                anydnn_last_error());
    _fail(file, line);
    __builtin_unreachable();
}
