#include "error.h"

#include "anydnn/anydnn.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char message[8192];
static _Thread_local error_kind current_kind;

void error_set(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *fresh = NULL;
    fresh = allocated(vasprintf(&fresh, format, values) < 0 ? NULL : fresh);
    va_end(values);
    snprintf(message, sizeof message, "%s", fresh);
    free(fresh);
}

const char *last_error(void)
{
    return message;
}

void error_set_kind(error_kind kind)
{
    current_kind = kind;
}

error_kind last_error_kind(void)
{
    return current_kind;
}

int give_up(int exit_code)
{
    fprintf(stderr, "anydnn: %s\n", message);
    return exit_code;
}

bool succeeded(dnnl_status_t status)
{
    return status == dnnl_success || refuse_with("%s", anydnn_last_error());
}

void *allocated(void *pointer)
{
    if (!pointer) {
        fputs("anydnn: the host is out of memory\n", stderr);
        exit(EXIT_PROBLEM_FAILED);
    }
    return pointer;
}
