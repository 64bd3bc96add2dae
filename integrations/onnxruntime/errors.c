#include "errors.h"

#include "anydnn/anydnn.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* The bytes of the UTF-8 character at `text`, or 0 if it is not whole. */
static int character_length(const char *text)
{
    const unsigned char lead = *text;
    const int length = lead < 0x80 ? 1 : lead < 0xc2 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    for (int i = 1; i < length; i++)
        if ((text[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

/* The library shortens long names, maybe inside a character. Python would then report only that it
 * cannot decode the message. */
static void mend_characters(char *text)
{
    while (*text) {
        const int length = character_length(text);
        if (length == 0)
            *text = '?';
        text += length;
    }
}

/* Null without memory. */
static char *print(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return NULL;
    mend_characters(text);
    return text;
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
    return fail(code, "%s", anydnn_last_error());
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
