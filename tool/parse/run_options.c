#include "parse/run_options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These steer benchdnn's own checks, timing and reports, and have no effect here. */
static const char *const idle_options[] = {
    "allow-enum-tags-only",
    "attr-same-pd-check",
    "canonical",
    "check-ref-impl",
    "cold-cache",
    "cpu-isa-hints",
    "ctx-exe",
    "ctx-init",
    "debug-check-ws",
    "execution-mode",
    "fast-ref",
    "fix-times-per-prb",
    "mem-check",
    "memory-kind",
    "mode-modifier",
    "num-streams",
    "perf-template",
    "repeats-per-prb",
    "start",
    "stream-kind",
    "summary",
    "verbose",
};

void filter_set(name_filter *filter, const char *parts, bool rejects)
{
    free(filter->parts);
    *filter = (name_filter){parts && *parts ? allocated(strdup(parts)) : NULL, rejects};
}

/* The command says whether to time or to check, so only listing and haste are left to --mode. */
static bool set_mode(request *r, const char *value)
{
    static const choice modes[] = {{"C", 'C'}, {"P", 'P'}, {"CP", 'P'}, {"F", 'F'}, {"S", 'S'},
                                   {"B", 'B'}, {"R", 'R'}, {"I", 'I'},  {"L", 'L'}, {0}};
    int mode;
    if (!parse_choice(value, "mode", modes, &mode))
        return false;
    r->only_list |= mode == 'L';
    if (mode == 'F')
        r->milliseconds = 10;
    return true;
}

static bool set_milliseconds(request *r, const char *value)
{
    float milliseconds = (float)r->milliseconds;
    if (!parse_real(value, &milliseconds))
        return false;
    if (milliseconds < 1 || milliseconds > 1e9f)
        return fail_with("--max-ms-per-prb must be from 1 to 1e9, not '%s'", value);
    r->milliseconds = (int64_t)milliseconds;
    return true;
}

bool set_run_option(request *r, const char *name, const char *value)
{
    static const choice formats[] = {
        {"table", FORMAT_TABLE}, {"csv", FORMAT_CSV}, {"json", FORMAT_JSON}, {0}};
    static const choice shares[] = {{"on", false}, {"off", true}, {0}};
    if (same_name(name, "engine"))
        return snprintf(r->engine, sizeof r->engine, "%s", value) >= 0;
    if (same_name(name, "format"))
        return parse_choice(value, "format", formats, &r->format);
    if (same_name(name, "mode"))
        return set_mode(r, value);
    if (same_name(name, "shares"))
        return parse_choice(value, "value of --shares", shares, &r->without_shares);
    if (same_name(name, "max-ms-per-prb"))
        return set_milliseconds(r, value);
    if (same_name(name, "global-impl") || same_name(name, "global-skip-impl")) {
        filter_set(&r->filter, value, !same_name(name, "global-impl"));
        return true;
    }
    if (same_name(name, "impls")) {
        const char *limit = after_prefix(value, "all:");
        r->most_implementations = INT32_MAX;
        return same_word(value, "all") ||
               parse_integer(limit ? limit : value, 1, INT32_MAX, &r->most_implementations);
    }
    if (same_name(name, "buffer-prefix"))
        return !*value || fail_with("--buffer-prefix is not supported: all data is random");
    for (int i = 0; i < COUNT(idle_options); i++)
        if (same_name(name, idle_options[i]))
            return true;
    return fail_with("unknown option --%s; see anydnn bench --help", name);
}
