/* ONEDNN_VERBOSE: lines on the standard output, in oneDNN's format. */
#pragma once

#include "core/error.h"

typedef enum {
    LOG_ERROR = 1 << 0,    /* a device or compiler failed */
    LOG_CHECK = 1 << 1,    /* a request was refused */
    LOG_DISPATCH = 1 << 2, /* an implementation declined */
    LOG_CREATE = 1 << 3,
    LOG_EXECUTE = 1 << 4,
    LOG_PLAN = 1 << 5, /* the steps and buffers of each plan */
} log_topic;

bool log_is_on(log_topic topic);
/* Whether the filter admits a kind of primitive: "matmul". */
bool log_admits(const char *component);
/* Overrides the variable's topics. */
status log_set_level(int level);

/* Prints one line, after the prefix. Line breaks within it become spaces. */
PRINTF_LIKE(1) void log_line(const char *format, ...);
bool log_has_timestamps(void);
double milliseconds_now(void);
