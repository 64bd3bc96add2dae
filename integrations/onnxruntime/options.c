#include "options.h"

#include "errors.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* ONNX Runtime files a provider's options under its name in lower case. */
#define PREFIX "ep." PROVIDER_NAME "."

OrtStatus *parse_device(const char *text, int *gpu)
{
    if (strcmp(text, "cpu") == 0) {
        *gpu = ON_CPU;
        return NULL;
    }
    if (strncmp(text, "gpu:", 4) == 0 && isdigit((unsigned char)text[4])) {
        char *end;
        const long index = strtol(text + 4, &end, 10);
        if (*end == '\0' && index <= INT_MAX) {
            *gpu = (int)index;
            return NULL;
        }
    }
    return fail(ORT_INVALID_ARGUMENT, "the option device is \"%s\", not cpu or gpu:N", text);
}

static OrtStatus *parse_precision(const char *text, anydnn_precision_t *precision)
{
    static const char *const names[] = {[anydnn_precision_model] = "model",
                                        [anydnn_precision_tf32] = "tf32",
                                        [anydnn_precision_f16] = "f16",
                                        [anydnn_precision_bf16] = "bf16"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(text, names[i]) == 0) {
            *precision = (anydnn_precision_t)i;
            return NULL;
        }
    return fail(ORT_INVALID_ARGUMENT,
                "the option precision is \"%s\", not model, tf32, f16 or bf16", text);
}

static OrtStatus *parse_option(const char *key, const char *value, options *out)
{
    if (strcmp(key, "device") == 0)
        return parse_device(value, &out->gpu);
    if (strcmp(key, "precision") == 0)
        return parse_precision(value, &out->precision);
    return fail(ORT_INVALID_ARGUMENT,
                PROVIDER_NAME " has no option \"%s\"; its options are device and precision", key);
}

OrtStatus *read_options(const OrtSessionOptions *session, options *out)
{
    OrtKeyValuePairs *entries;
    TRY(ort.GetSessionOptionsConfigEntries(session, &entries));
    const char *const *keys, *const *values;
    size_t count;
    ort.GetKeyValuePairs(entries, &keys, &values, &count);
    OrtStatus *status = NULL;
    for (size_t i = 0; i < count && !status; i++)
        if (strncasecmp(keys[i], PREFIX, strlen(PREFIX)) == 0)
            status = parse_option(keys[i] + strlen(PREFIX), values[i], out);
    ort.ReleaseKeyValuePairs(entries);
    return status;
}
