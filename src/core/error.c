#include "core/error.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Room for the head of a compiler's log. */
static _Thread_local char message[4096];

/* The values may point into the old message, so the new one is made apart: on the stack if it is
 * short, as nearly all are. Without memory for a long one, its head is kept. */
void error_set(const char *format, ...)
{
    char head[512];
    va_list values;
    va_start(values, format);
    const bool is_long = vsnprintf(head, sizeof head, format, values) >= (int)sizeof head;
    va_end(values);
    char *whole = is_long ? malloc(sizeof message) : NULL;
    if (whole) {
        va_start(values, format);
        vsnprintf(whole, sizeof message, format, values);
        va_end(values);
    }
    const char *fresh = whole ? whole : head;
    memcpy(message, fresh, strlen(fresh) + 1);
    free(whole);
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
