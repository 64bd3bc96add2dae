#include "parse/request.h"

#include "log/verbose_log.h"
#include "parse/batch_file.h"
#include "parse/run_options.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BATCH_FILES = 10000, MAX_PROBLEMS = 100000, MAX_LISTED = 5000000 };

/* The values of one option. */
typedef struct {
    char *text; /* each ends in a zero */
    int count;  /* 0 if it was not given */
} value_list;

/* Options stay in force for the descriptors that follow them. */
typedef struct {
    request *request;
    const primitive_kind *kind;
    value_list values[OPTION_COUNT];
    value_list usual_parameters; /* for an alpha or a beta that is not given */
    name_filter filter;
    bool has_pattern;
    regex_t pattern;
    const char *unused_option; /* set on the command line since the last descriptor */
    int word_index;
    int files_read;
    bool has_descriptor;
} parser;

static void list_set(value_list *list, const char *text)
{
    free(list->text);
    *list = (value_list){*text ? allocated(strdup(text)) : NULL};
    for (char *rest = list->text; strsep(&rest, ",");)
        list->count++;
}

static const char *list_at(const value_list *list, int index)
{
    const char *value = list->text;
    while (index--)
        value += strlen(value) + 1;
    return value;
}

static bool set_pattern(parser *p, const char *text)
{
    if (p->has_pattern)
        regfree(&p->pattern);
    const int code = *text ? regcomp(&p->pattern, text, REG_EXTENDED | REG_NOSUB) : 0;
    p->has_pattern = *text && !code;
    char cause[128] = "";
    if (code)
        regerror(code, &p->pattern, cause, sizeof cause);
    return !code || fail_with("--match=%s: %s", text, cause);
}

static void reset_options(parser *p)
{
    for (int i = 0; i < OPTION_COUNT; i++)
        list_set(&p->values[i], "");
    filter_set(&p->filter, "", false);
    set_pattern(p, "");
}

static bool has_room(const request *r, double count)
{
    const int most = r->only_list ? MAX_LISTED : MAX_PROBLEMS;
    return r->problem_count + count <= most || fail_with("a run is limited to %d problems", most);
}

bool request_add(request *r, problem added)
{
    if (!has_room(r, 1)) {
        problem_free(&added);
        return false;
    }
    if (!(r->problem_count & (r->problem_count - 1)))
        r->problems = allocated(reallocarray(r->problems, 2 * r->problem_count + 1, sizeof added));
    r->problems[r->problem_count++] = added;
    return true;
}

static bool is_matched(const parser *p, const problem *named)
{
    char line[2 * MAX_WORD];
    snprintf(line, sizeof line, "--%s %s", named->setup, named->descriptor);
    return !p->has_pattern || regexec(&p->pattern, line, 0, NULL, 0) == 0;
}

static bool add_problem(parser *p, const statement *s)
{
    problem parsed, added = problem_named(p->kind, s);
    if (!problem_parse(p->kind, s, &parsed)) {
        if (last_error_kind() == ERROR_MISTAKE) {
            problem_free(&added);
            return false;
        }
        added.refusal = allocated(strdup(last_error()));
        added.is_skipped = last_error_kind() == ERROR_SKIP;
    } else if (p->request->only_list) {
        problem_free(&parsed);
    } else {
        problem_free(&added);
        added = parsed;
    }
    if (!is_matched(p, &added)) {
        problem_free(&added);
        return true;
    }
    added.origin = p->word_index;
    filter_set(&added.filter, p->filter.parts, p->filter.rejects);
    return request_add(p->request, added);
}

/* Adds a problem for each combination of the options' values. */
static bool add_problems(parser *p, const char *descriptor)
{
    value_list values[OPTION_COUNT];
    double combinations = 1;
    for (option i = 0; i < OPTION_COUNT; i++) {
        const bool is_swept = (i == OPTION_ALPHA || i == OPTION_BETA) && kind_takes(p->kind, i);
        values[i] = p->values[i].count ? p->values[i]
                    : is_swept         ? p->usual_parameters
                                       : (value_list){(char *)"", 1};
        combinations *= values[i].count;
    }
    if (combinations > MAX_LISTED)
        return has_room(p->request, combinations);
    bool has_any = false;
    for (int n = 0; n < (int)combinations; n++) {
        statement s = {descriptor};
        for (int i = OPTION_COUNT - 1, rest = n; i >= 0; rest /= values[i--].count)
            s.option[i] = list_at(&values[i], rest % values[i].count);
        /* If no combination counts, the last one stays, to say why. */
        if (p->kind->is_left_out && p->kind->is_left_out(&s) && (has_any || n + 1 < combinations))
            continue;
        has_any = true;
        if (!add_problem(p, &s))
            return false;
    }
    return true;
}

static bool take_descriptor(parser *p, const char *descriptor)
{
    if (!p->kind)
        return fail_with("name a primitive, such as --matmul or --conv, before '%s'", descriptor);
    p->unused_option = NULL;
    p->has_descriptor = true;
    return add_problems(p, descriptor) || fail_with("%s: %s", descriptor, last_error());
}

static bool set_flag(parser *p, const char *name)
{
    static const char *const absent_drivers[] = {"brgemm", "graph", "self", "zeropad"};
    for (int i = 0; i < COUNT(absent_drivers); i++)
        if (same_word(name, absent_drivers[i]))
            return fail_with(
                "benchdnn's driver --%s is not supported: it runs no primitive of the API", name);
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

static bool take_word(void *context, const char *word, const batch_file *from);

static bool set_option(parser *p, const char *word, const char *name, const char *value,
                       const batch_file *from)
{
    const option which = find_option(name);
    const bool skips = same_name(name, "skip-impl"), matches = same_name(name, "match");
    if (same_name(name, "batch"))
        return ++p->files_read <= MAX_BATCH_FILES
                   ? batch_file_read(value, p->kind ? p->kind->name : "", from, take_word, p)
                   : fail_with("a run is limited to %d batch files", MAX_BATCH_FILES);
    if (same_name(name, "log")) {
        const int first = p->request->problem_count;
        const bool ok = verbose_log_read(value, p->request);
        for (int i = first; i < p->request->problem_count; i++)
            filter_set(&p->request->problems[i].filter, p->filter.parts, p->filter.rejects);
        p->unused_option = NULL;
        return ok;
    }
    if (which == OPTION_COUNT && !skips && !matches && !same_name(name, "impl"))
        return set_run_option(p->request, name, value);
    if (!from)
        p->unused_option = word;
    if (matches)
        return set_pattern(p, value);
    if (which == OPTION_COUNT)
        filter_set(&p->filter, value, skips);
    else
        list_set(&p->values[which], value);
    return true;
}

static bool take_word(void *context, const char *word, const batch_file *from)
{
    parser *p = context;
    if (word[0] != '-')
        return strlen(word) < MAX_WORD
                   ? take_descriptor(p, word)
                   : fail_with("'%.40s...' is longer than %d characters", word, MAX_WORD - 1);
    if (word[1] == 'v' && word[2] && !word[2 + strspn(word + 2, "0123456789")])
        return true; /* benchdnn's own verbosity */
    if (word[1] != '-')
        return fail_with("unknown option %s; see anydnn bench --help", word);

    const char *equals = strchrnul(word, '=');
    char name[MAX_WORD];
    snprintf(name, sizeof name, "%.*s", (int)(equals - word - 2), word + 2);
    if (!*equals)
        return set_flag(p, name);
    /* No shell takes the quotes off an empty value in a batch file. */
    const bool is_empty = !strcmp(equals + 1, "\"\"") || !strcmp(equals + 1, "''");
    return set_option(p, word, name, is_empty ? "" : equals + 1, from);
}

bool request_parse(int count, char *const *words, request *out)
{
    *out = (request){.most_implementations = 1, .milliseconds = 1000};
    parser p = {out};
    list_set(&p.usual_parameters, "0,0.25,-0.25");
    bool ok = true;
    for (; ok && p.word_index < count; p.word_index++)
        ok = take_word(&p, words[p.word_index], NULL);
    reset_options(&p);
    free(p.usual_parameters.text);
    if (ok && !out->problem_count)
        return fail_with(p.has_descriptor ? "--match leaves no problem"
                                          : "no problem was given; see anydnn bench --help");
    return ok &&
           (!p.unused_option ||
            fail_with("%s comes after the last problem, and options apply to those that follow",
                      p.unused_option));
}

void request_free(request *r)
{
    for (int i = 0; i < r->problem_count; i++)
        problem_free(&r->problems[i]);
    free(r->problems);
    free(r->filter.parts);
}
