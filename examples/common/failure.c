#include "common/failure.h"

#ifdef WITH_ANYDNN
#include "anydnn/anydnn.h"
#endif

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char message[4096];

void failure_set(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char sentence[sizeof message] = "";
    vsnprintf(sentence, sizeof sentence, format, values);
    va_end(values);
    memcpy(message, sentence, sizeof message);
}

const char *failure_message(void)
{
    return message;
}

bool failure_check(dnnl_status_t status, const char *call)
{
    if (status == dnnl_success)
        return true;
    const int name_length = (int)strcspn(call, "(");
#ifdef WITH_ANYDNN
    return FAIL("%.*s: %s", name_length, call, anydnn_last_error());
#else
    return FAIL("%.*s returned status %d; ONEDNN_VERBOSE=all shows why", name_length, call, status);
#endif
}

void *allocate(size_t count, size_t size)
{
    void *block = calloc(count, size);
    if (!block)
        failure_set("the host has no memory for %zu items of %zu bytes", count, size);
    return block;
}
