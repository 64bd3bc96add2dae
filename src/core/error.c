#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Room for the head of a compiler's log. */
static _Thread_local char message[4096];

void error_set(const char *format, ...)
{
    char fresh[sizeof message];
    va_list values;
    va_start(values, format);
    vsnprintf(fresh, sizeof fresh, format, values);
    va_end(values);
    memcpy(message, fresh, strlen(fresh) + 1);
}

const char *error_message(void)
{
    return message;
}

status error_about(const char *subject, status result)
{
    if (result != dnnl_success)
        error_set("%s: %s", subject, message);
    return result;
}
