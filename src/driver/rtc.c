#include "driver/rtc.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_OPTIONS = 256 };

static status report_log(const rtc_library *rtc, void *unit, unsigned result)
{
    size_t size = 0;
    char *log = rtc->log_size(unit, &size) == 0 ? calloc(size + 1, 1) : NULL;
    if (log)
        rtc->log(unit, log);
    error_set("%s failed with error %u:\n%s", rtc->name, result, log ? log : "");
    free(log);
    return dnnl_runtime_error;
}

static status take_code(const rtc_library *rtc, void *unit, binary *out)
{
    size_t size = 0;
    if (rtc->code_size(unit, &size) != 0 || size == 0)
        return fail(dnnl_runtime_error, "%s made no machine code", rtc->name);
    char *code = malloc(size);
    if (!code)
        return out_of_memory();
    if (rtc->code(unit, code) != 0) {
        free(code);
        return fail(dnnl_runtime_error, "%s does not hand over its machine code", rtc->name);
    }
    *out = (binary){code, size};
    return dnnl_success;
}

/* `options` is split in place. */
static status build(const rtc_library *rtc, const char *source, char *options, binary *out)
{
    const char *words[MAX_OPTIONS];
    int count = 0;
    for (char *word, *rest = options; (word = strtok_r(rest, " \t\r\n", &rest));) {
        if (count == MAX_OPTIONS)
            return invalid("there are more than %d compiler options", MAX_OPTIONS);
        words[count++] = word;
    }
    void *unit;
    const unsigned created = rtc->create(&unit, source, rtc->file, 0, NULL, NULL);
    if (created != 0)
        return fail(dnnl_runtime_error, "%s refuses the source with error %u", rtc->name, created);
    const unsigned compiled = rtc->compile(unit, count, words);
    const status result =
        compiled == 0 ? take_code(rtc, unit, out) : report_log(rtc, unit, compiled);
    rtc->destroy(&unit);
    return result;
}

status rtc_compile(const rtc_library *rtc, const char *source, text *options, binary *out)
{
    const status result =
        options->failed ? out_of_memory() : build(rtc, source, options->chars, out);
    text_free(options);
    return result;
}
