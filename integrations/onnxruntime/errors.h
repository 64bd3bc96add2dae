/* Failures and the log. A function that can fail returns an OrtStatus, which is null on success. */
#pragma once

#include "api.h"

#include "oneapi/dnnl/dnnl_types.h"

#define TRY(call)                           \
    do {                                    \
        OrtStatus *const failure_ = (call); \
        if (failure_)                       \
            return failure_;                \
    } while (0)

#define PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

/* Never give ORT_EP_FAIL: Python would answer it by moving the session to the CPU provider. */
PRINTF(2) __attribute__((returns_nonnull)) OrtStatus *fail(unsigned code, const char *format, ...);

__attribute__((returns_nonnull)) OrtStatus *out_of_memory(void);

/* The result of a call to anydnn, with the library's message. */
OrtStatus *checked(dnnl_status_t status);

/* Shows at the levels `info` and `verbose`. */
PRINTF(2) void log_info(const OrtLogger *logger, const char *format, ...);
