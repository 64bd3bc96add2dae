#include "driver/rtc.h"

#include <locale.h>
#include <pthread.h>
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

/* Early releases of NVRTC 12 leave the whole process in the C locale. Compiles overlap, so the
 * first notes the program's locale and the last restores it. Any other change is the
 * program's own. */
static struct {
    pthread_mutex_t lock;
    int compiles;
    char *name;
} program_locale = {PTHREAD_MUTEX_INITIALIZER};

static bool note_locale(void)
{
    pthread_mutex_lock(&program_locale.lock);
    if (program_locale.compiles == 0)
        program_locale.name = strdup(setlocale(LC_ALL, NULL));
    const bool is_noted = program_locale.name;
    program_locale.compiles += is_noted;
    pthread_mutex_unlock(&program_locale.lock);
    return is_noted;
}

static void restore_locale(void)
{
    pthread_mutex_lock(&program_locale.lock);
    if (--program_locale.compiles == 0) {
        if (strcmp(setlocale(LC_ALL, NULL), "C") == 0 && strcmp(program_locale.name, "C") != 0)
            setlocale(LC_ALL, program_locale.name);
        free(program_locale.name);
    }
    pthread_mutex_unlock(&program_locale.lock);
}

status rtc_compile(const rtc_library *rtc, const char *source, text *options, binary *out)
{
    const bool is_ready = !options->failed && note_locale();
    const status result = is_ready ? build(rtc, source, options->chars, out) : out_of_memory();
    if (is_ready)
        restore_locale();
    text_free(options);
    return result;
}
