#include "errors.h"

#include "anydnn/anydnn.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Null without memory. Names have any length, and a cut could fall inside a UTF-8 character. */
static char *print(const char *format, va_list arguments)
{
    char *text;
    return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

OrtStatus *fail(unsigned code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = print(format, arguments);
    va_end(arguments);
    OrtStatus *status = message ? ort.CreateStatus(code, message) : out_of_memory();
    free(message);
    return status;
}

OrtStatus *out_of_memory(void)
{
    return ort.CreateStatus(ORT_FAIL, "the host is out of memory");
}

OrtStatus *checked(dnnl_status_t status)
{
    if (status == dnnl_success)
        return NULL;
    const unsigned code = status == dnnl_invalid_arguments ? ORT_INVALID_ARGUMENT
                          : status == dnnl_unimplemented   ? ORT_NOT_IMPLEMENTED
                                                           : ORT_FAIL;
    return ort.CreateStatus(code, anydnn_last_error());
}

void log_info(const OrtLogger *logger, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = print(format, arguments);
    va_end(arguments);
    if (message)
        ort.ReleaseStatus(
            ort.Logger_LogMessage(logger, ORT_LOGGING_LEVEL_INFO, message, "anydnn", 0, ""));
    free(message);
}
