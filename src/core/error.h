/* A failure is a status for the caller and a sentence for anydnn_last_error(). */
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#include <inttypes.h>
#include <stdbool.h>

typedef dnnl_status_t status;

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define COUNT(array) ((int)(sizeof(array) / sizeof(__typeof__(*(array)))))

/* Replaces this thread's message. An argument may be the old message. */
PRINTF_LIKE(1) void error_set(const char *format, ...);
const char *error_message(void);

#define fail(code, ...) (error_set(__VA_ARGS__), (code))
#define invalid(...) fail(dnnl_invalid_arguments, __VA_ARGS__)
#define out_of_memory() fail(dnnl_out_of_memory, "the host is out of memory")
/* The request is valid, but this code does not serve it. The next implementation may. */
#define decline(...) fail(dnnl_unimplemented, __VA_ARGS__)

/* Puts "subject: " before the message of a failure, and passes a success through. */
status error_about(const char *subject, status result);

#define TRY(call)                     \
    do {                              \
        const status tried_ = (call); \
        if (tried_ != dnnl_success)   \
            return tried_;            \
    } while (0)

/* For the pointers that a public function cannot do without. */
#define REQUIRE(pointer)                                          \
    do {                                                          \
        if (!(pointer))                                           \
            return invalid("%s: %s is null", __func__, #pointer); \
    } while (0)
