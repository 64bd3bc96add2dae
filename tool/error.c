#include "error.h"

#include "anydnn/anydnn.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char sentence[4096];

void complaint_set(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *fresh = NULL;
    fresh = allocated(vasprintf(&fresh, format, values) < 0 ? NULL : fresh);
    va_end(values);
    snprintf(sentence, sizeof sentence, "%s", fresh);
    free(fresh);
}

const char *complaint(void)
{
    return sentence;
}

int give_up(int exit_code)
{
    fprintf(stderr, "anydnn: %s\n", sentence);
    return exit_code;
}

bool succeeded(dnnl_status_t status)
{
    return status == dnnl_success || complain("%s", anydnn_last_error());
}

void *allocated(void *pointer)
{
    if (!pointer) {
        fputs("anydnn: the host is out of memory\n", stderr);
        exit(EXIT_PROBLEM_FAILED);
    }
    return pointer;
}
