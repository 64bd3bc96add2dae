#include "parse/verbose_log.h"

#include "parse/verbose_line.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The fields after "exec". */
enum {
    ENGINE,
    PRIMITIVE,
    IMPLEMENTATION,
    PROPAGATION,
    TENSORS,
    ATTRIBUTES,
    SETTINGS,
    DESCRIPTOR,
    TIME,
    FIELDS
};

typedef struct {
    request *request;
    const char *path;
    int64_t line_number;
    void *seen; /* a search tree of the distinct lines */
} reader;

typedef struct {
    const char *text; /* the line's fields but for the time */
    int problem;
} sighting;

static int by_text(const void *a, const void *b)
{
    return strcmp(((const sighting *)a)->text, ((const sighting *)b)->text);
}

static void free_sighting(void *s)
{
    free((char *)((sighting *)s)->text);
    free(s);
}

static int longest_first(const void *a, const void *b)
{
    const double x = ((const problem *)a)->logged_seconds, y = ((const problem *)b)->logged_seconds;
    return (x < y) - (x > y);
}

/* What precedes "exec" differs between releases: a version, a time of day, a component. A graph's
 * partition is left out, since its primitives have lines of their own. */
static char *find_execution(char *line)
{
    char *rest = strstr(line, "_verbose,");
    for (int i = 0; rest && i < 5; i++) {
        const char *field = strsep(&rest, ",");
        if (!strcmp(field, "graph") || !strcmp(field, "ukernel"))
            return NULL;
        if (!strcmp(field, "exec") || !strcmp(field, "exec:external"))
            return rest;
    }
    return NULL;
}

/* Cuts the time off the end. */
static bool take_time(char *text, double *seconds)
{
    int count = 1;
    for (const char *c = text; (c = strchr(c, ',')); c++)
        count++;
    if (count != FIELDS)
        return fail_with("the line has %d fields after exec, not %d", count, FIELDS);
    char *last = strrchr(text, ','), *end;
    const double milliseconds = strtod(last + 1, &end);
    if (end == last + 1 || !isfinite(milliseconds) || milliseconds < 0)
        return fail_with("'%.40s' is not a time", last + 1);
    *seconds = milliseconds * 1e-3;
    *last = 0;
    return true;
}

static problem make_problem(const reader *r, char *text, bool is_whole)
{
    static const primitive_kind no_kind = {.name = ""};
    const char *f[FIELDS];
    for (int i = 0; i < FIELDS; i++)
        f[i] = text ? strsep(&text, ",") : "";
    const verbose_line line = {f[ENGINE],     f[PRIMITIVE], f[PROPAGATION], f[TENSORS],
                               f[ATTRIBUTES], f[SETTINGS],  f[DESCRIPTOR]};
    problem p;
    if (is_whole && verbose_line_parse(&line, &p))
        return p;
    error_set("%s:%" PRId64 ": %s", r->path, r->line_number, last_error());
    return (problem){&no_kind, allocated(strndup(line.primitive, MAX_WORD)),
                     allocated(strndup(line.descriptor, MAX_WORD)),
                     .refusal = allocated(strdup(last_error()))};
}

static bool take_execution(reader *r, char *text)
{
    request *to = r->request;
    text[strcspn(text, "\r\n")] = 0;
    double seconds = 0;
    const bool is_whole = take_time(text, &seconds);
    sighting **earlier = tfind(&(sighting){text}, &r->seen, by_text);
    const int index = earlier ? (*earlier)->problem : to->problem_count;
    if (!earlier) {
        if (index == MAX_PROBLEMS)
            return fail_with("%s: a run is limited to %d problems", r->path, MAX_PROBLEMS);
        sighting *first = allocated(malloc(sizeof *first));
        *first = (sighting){allocated(strdup(text)), index};
        allocated(tsearch(first, &r->seen, by_text));
        to->problems = allocated(reallocarray(to->problems, index + 1, sizeof *to->problems));
        to->problems[to->problem_count++] = make_problem(r, text, is_whole);
    }
    to->problems[index].logged_calls++;
    to->problems[index].logged_seconds += seconds;
    return true;
}

static bool take_lines(reader *r, FILE *stream)
{
    char *line = NULL;
    size_t capacity;
    bool ok = true;
    for (r->line_number = 1; ok && getline(&line, &capacity, stream) >= 0; r->line_number++) {
        char *execution = find_execution(line);
        ok = !execution || take_execution(r, execution);
    }
    free(line);
    return ok && (!ferror(stream) || fail_with("cannot read %s: %s", r->path, strerror(errno)));
}

bool verbose_log_read(const char *path, request *r)
{
    FILE *stream = strcmp(path, "-") != 0 ? fopen(path, "rb") : stdin;
    if (!stream)
        return fail_with("cannot open %s: %s", path, strerror(errno));
    const int first = r->problem_count;
    reader lines = {r, path};
    const bool ok = take_lines(&lines, stream);
    tdestroy(lines.seen, free_sighting);
    if (stream != stdin)
        fclose(stream);
    if (!ok)
        return false;
    if (r->problem_count == first)
        return fail_with("%s holds no execution: run the program with ONEDNN_VERBOSE=1, and save "
                         "its output as UTF-8",
                         path);
    qsort(r->problems + first, r->problem_count - first, sizeof *r->problems, longest_first);
    return true;
}
