#include "support/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void findings_add(findings *f, const char *format, ...)
{
    const size_t used = strlen(f->text);
    va_list values;
    va_start(values, format);
    vsnprintf(f->text + used, sizeof f->text - used, format, values);
    va_end(values);
}
