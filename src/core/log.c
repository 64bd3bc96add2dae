#include "core/log.h"

#include "core/environment.h"
#include "core/text.h"
#include "core/thread_state.h"

#include <pthread.h>
#include <regex.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum {
    LEVEL_1 = LOG_ERROR | LOG_EXECUTE,
    LEVEL_2 = LEVEL_1 | LOG_CREATE,
    ALL = LEVEL_2 | LOG_CHECK | LOG_DISPATCH,
};

static const struct {
    const char *word;
    unsigned topics;
} words[] = {
    {"0", 0},
    {"none", 0},
    {"1", LEVEL_1},
    {"2", LEVEL_2},
    {"all", ALL},
    {"-1", ALL},
    {"error", LOG_ERROR},
    {"warn", LOG_ERROR},
    {"check", LOG_ERROR | LOG_CHECK},
    {"dispatch", LOG_ERROR | LOG_DISPATCH},
    {"plan", LOG_ERROR | LOG_PLAN},
    {"profile", LEVEL_2},
    {"profile_create", LOG_ERROR | LOG_CREATE},
    {"profile_exec", LEVEL_1},
};

static atomic_uint topics;
static bool has_timestamps, has_filter;
static regex_t filter;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static bool starts_with(const char *word, const char *start)
{
    return strncasecmp(word, start, strlen(start)) == 0;
}

static bool read_word(const char *word)
{
    for (int i = 0; i < COUNT(words); i++)
        if (strcasecmp(word, words[i].word) == 0) {
            topics = words[i].topics ? topics | words[i].topics : 0;
            return true;
        }
    if (!starts_with(word, "filter="))
        return starts_with(word, "debuginfo=");
    if (has_filter)
        regfree(&filter);
    has_filter = regcomp(&filter, strchr(word, '=') + 1, REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0;
    return has_filter;
}

static void read_environment(void)
{
    IN_DEFAULT_THREAD_STATE;
    const char *stamps = onednn_setting("VERBOSE_TIMESTAMP"), *value = onednn_setting("VERBOSE");
    has_timestamps = stamps && strtol(stamps, NULL, 10) != 0;
    char *list = value ? strdup(value) : NULL;
    for (char *word, *rest = list; list && (word = strtok_r(rest, ", \t\r\n", &rest));)
        if (!read_word(word))
            log_line("common,warn,ONEDNN_VERBOSE has \"%s\" which is no level or valid filter",
                     word);
    free(list);
}

bool log_is_on(log_topic topic)
{
    pthread_once(&once, read_environment);
    return topics & topic;
}

bool log_admits(const char *component)
{
    return !has_filter || regexec(&filter, component, 0, NULL, 0) == 0 ||
           regexec(&filter, "primitive", 0, NULL, 0) == 0;
}

status log_set_level(int level)
{
    if (level < 0 || level > 2)
        return invalid("the verbose level is 0, 1 or 2, not %d", level);
    pthread_once(&once, read_environment);
    topics = level == 2 ? LEVEL_2 : level == 1 ? LEVEL_1 : 0;
    return dnnl_success;
}

static double milliseconds_of(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
}

double milliseconds_now(void)
{
    return milliseconds_of(CLOCK_MONOTONIC);
}

bool log_has_timestamps(void)
{
    return has_timestamps;
}

void log_line(const char *format, ...)
{
    text line = {0};
    text_print(&line, "onednn_verbose,v1,");
    if (has_timestamps && !starts_with(format, "info,") && !starts_with(format, "primitive,info,"))
        text_print(&line, "%.6f,", milliseconds_of(CLOCK_REALTIME));
    va_list values;
    va_start(values, format);
    text_print_list(&line, format, values);
    va_end(values);
    if (!line.failed) {
        for (char *at = line.chars; (at = strpbrk(at, "\r\n"));)
            *at = ' ';
        puts(line.chars);
        fflush(stdout);
    }
    text_free(&line);
}
