/* A failure in the tool is `false` for the caller and a message for the user. */
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#include <stdbool.h>
#include <stddef.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

enum { EXIT_PROBLEM_FAILED = 1, EXIT_BAD_INPUT = 2, EXIT_NO_DEVICE = 3 };

/* Replaces this thread's error message. An argument may be the old one. */
__attribute__((format(printf, 1, 2))) void error_set(const char *format, ...);
const char *last_error(void);
#define fail_with(...) (error_set(__VA_ARGS__), false)

/* A mistake ends the run before it starts. The others concern one well-formed problem. */
typedef enum {
    ERROR_MISTAKE,
    ERROR_REFUSAL, /* the tool or the library cannot run it */
    ERROR_SKIP,    /* its options contradict each other, as some of a list's combinations will */
} error_kind;

/* The kind stays until it is set again, so that a caller may add to the message. */
void error_set_kind(error_kind kind);
error_kind last_error_kind(void);
#define refuse_with(...) (error_set_kind(ERROR_REFUSAL), fail_with(__VA_ARGS__))
#define skip_with(...) (error_set_kind(ERROR_SKIP), fail_with(__VA_ARGS__))

/* Prints the error message and returns `exit_code`. */
int give_up(int exit_code);

/* Turns a failure of the library into a refusal. */
bool succeeded(dnnl_status_t status);

/* Passes a fresh allocation through. The tool ends if there is none. */
__attribute__((returns_nonnull)) void *allocated(void *pointer);
