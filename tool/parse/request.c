#include "parse/request.h"

#include "parse/batch_file.h"
#include "parse/verbose_log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_BATCH_FILES = 10000 };

/* Options stay in force for the descriptors that follow them. */
typedef struct {
    request *request;
    const primitive_kind *kind;
    fields values[OPTION_COUNT];
    const char *unused_option; /* set on the command line since the last descriptor */
    int word_index;
    int files_read;
} parser;

static void reset_options(parser *p)
{
    for (int i = 0; i < OPTION_COUNT; i++)
        split("", ',', 1, &p->values[i]);
}

/* Adds a problem for each combination of the options' values. */
static bool add_problems(parser *p, const char *descriptor)
{
    request *r = p->request;
    if (!p->kind)
        return fail_with("name a primitive, such as --matmul or --conv, before '%s'", descriptor);
    double combinations = 1;
    for (int i = 0; i < OPTION_COUNT; i++)
        combinations *= p->values[i].count;
    if (r->problem_count + combinations > MAX_PROBLEMS)
        return fail_with("%s: a run is limited to %d problems", descriptor, MAX_PROBLEMS);
    r->problems = allocated(
        reallocarray(r->problems, r->problem_count + (int)combinations, sizeof *r->problems));

    for (int n = 0; n < (int)combinations; n++) {
        statement s = {descriptor};
        for (int i = OPTION_COUNT - 1, rest = n; i >= 0; rest /= p->values[i--].count)
            s.option[i] = p->values[i].at[rest % p->values[i].count];
        if (!problem_parse(p->kind, &s, &r->problems[r->problem_count]))
            return false;
        r->problems[r->problem_count++].origin = p->word_index;
    }
    p->unused_option = NULL;
    return true;
}

static bool set_run_option(request *r, const char *name, const char *value)
{
    static const choice formats[] = {
        {"table", FORMAT_TABLE}, {"csv", FORMAT_CSV}, {"json", FORMAT_JSON}, {0}};
    static const choice modes[] = {{"P", false}, {"F", false}, {"L", true}, {0}};
    static const choice shares[] = {{"on", false}, {"off", true}, {0}};
    if (same_word(name, "engine"))
        return snprintf(r->engine, sizeof r->engine, "%s", value) >= 0;
    if (same_word(name, "format"))
        return parse_choice(value, "format", formats, &r->format);
    if (same_word(name, "mode"))
        return parse_choice(value, "mode", modes, &r->only_list);
    if (same_word(name, "shares"))
        return parse_choice(value, "value of --shares", shares, &r->without_shares);
    if (same_word(name, "max-ms-per-prb"))
        return parse_integer(value, 1, INT32_MAX, &r->milliseconds);
    if (same_word(name, "impl"))
        return split(value, ',', MAX_FIELDS, &r->wanted);
    if (same_word(name, "skip-impl"))
        return split(value, ',', MAX_FIELDS, &r->skipped);
    if (same_word(name, "impls")) {
        r->most_implementations = INT32_MAX;
        value += strncasecmp(value, "all:", 4) ? 0 : 4;
        return same_word(value, "all") ||
               parse_integer(value, 1, INT32_MAX, &r->most_implementations);
    }
    return fail_with("unknown option --%s; see anydnn bench --help", name);
}

static bool set_flag(parser *p, const char *name)
{
    const primitive_kind *kind = find_kind(name);
    if (!kind && !same_word(name, "reset"))
        return fail_with(
            "--%s is no primitive, and an option needs =VALUE; see anydnn bench --help", name);
    if (!kind || (p->kind && p->kind != kind))
        reset_options(p);
    if (kind)
        p->kind = kind;
    return true;
}

static bool take_word(void *context, const char *word, const batch_file *from)
{
    parser *p = context;
    char name[MAX_WORD];
    if (strlen(word) >= MAX_WORD)
        return fail_with("'%.40s...' is longer than %d characters", word, MAX_WORD - 1);
    if (word[0] != '-')
        return add_problems(p, word);
    if (word[1] != '-')
        return fail_with("unknown option %s; see anydnn bench --help", word);

    const char *equals = strchrnul(word, '=');
    snprintf(name, sizeof name, "%.*s", (int)(equals - word - 2), word + 2);
    for (char *c = name; (c = strchr(c, '_'));)
        *c = '-';
    if (!*equals)
        return set_flag(p, name);
    if (same_word(name, "batch"))
        return ++p->files_read <= MAX_BATCH_FILES
                   ? batch_file_read(equals + 1, from, take_word, p)
                   : fail_with("a run is limited to %d batch files", MAX_BATCH_FILES);
    if (same_word(name, "log"))
        return verbose_log_read(equals + 1, p->request);
    for (int i = 0; i < OPTION_COUNT; i++)
        if (same_word(name, option_names[i])) {
            if (!from)
                p->unused_option = word;
            return split(equals + 1, ',', MAX_FIELDS, &p->values[i]);
        }
    return set_run_option(p->request, name, equals + 1);
}

bool request_parse(int count, char *const *words, request *out)
{
    *out = (request){.most_implementations = 1, .milliseconds = 1000};
    parser p = {out};
    reset_options(&p);
    for (; p.word_index < count; p.word_index++)
        if (!take_word(&p, words[p.word_index], NULL))
            return false;
    if (!out->problem_count)
        return fail_with("no problem was given; see anydnn bench --help");
    return !p.unused_option ||
           fail_with("%s comes after the last problem, and options apply to those that follow",
                     p.unused_option);
}

void request_free(request *r)
{
    for (int i = 0; i < r->problem_count; i++)
        problem_free(&r->problems[i]);
    free(r->problems);
}
