#include "log/verbose_log.h"

#include "log/execution.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    request *request;
    const char *path;
    int64_t line_number;
    void *seen; /* a search tree of the distinct executions */
} reader;

typedef struct {
    execution_source source;
    char *fields;
    int problem;
} sighting;

static int by_text(const void *a, const void *b)
{
    const sighting *x = a, *y = b;
    return x->source != y->source ? (int)x->source - (int)y->source : strcmp(x->fields, y->fields);
}

static void free_sighting(void *s)
{
    free(((sighting *)s)->fields);
    free(s);
}

static int longest_first(const void *a, const void *b)
{
    const double x = ((const problem *)a)->logged_seconds, y = ((const problem *)b)->logged_seconds;
    return (x < y) - (x > y);
}

static bool take_execution(reader *r, const execution *e)
{
    request *to = r->request;
    /* One that is cut short must not speak for a whole one. */
    sighting **earlier =
        e->has_time ? tfind(&(sighting){e->source, e->fields}, &r->seen, by_text) : NULL;
    const int index = earlier ? (*earlier)->problem : to->problem_count;
    if (!earlier && e->has_time) {
        sighting *first = allocated(malloc(sizeof *first));
        *first = (sighting){e->source, allocated(strdup(e->fields)), index};
        allocated(tsearch(first, &r->seen, by_text));
    }
    if (!earlier) {
        char place[MAX_WORD];
        snprintf(place, sizeof place, "%s:%" PRId64, r->path, r->line_number);
        if (!request_add(to, execution_problem(e, place)))
            return fail_with("%s: %s", place, last_error());
    }
    to->problems[index].logged_calls++;
    to->problems[index].logged_seconds += e->seconds;
    return true;
}

/* A line holds several records where threads, progress bars or old line endings joined them. */
static bool take_line(reader *r, char *line, size_t length)
{
    static const char mark[] = RECORD_MARK, graph[] = "_graph";
    char *const end = line + length, *next = memmem(line, length, mark, strlen(mark));
    while (next) {
        char *text = next + strlen(mark);
        const bool is_graph = (size_t)(next - line) >= strlen(graph) &&
                              !memcmp(next - strlen(graph), graph, strlen(graph));
        next = memmem(text, end - text, mark, strlen(mark));
        if (next)
            *next = 0;
        text[strcspn(text, "\r\n")] = 0;
        execution e;
        if (execution_find(text, is_graph, &e) && !take_execution(r, &e))
            return false;
    }
    return true;
}

static bool take_lines(reader *r, FILE *stream)
{
    static const char wide_mark[] = "_\0v\0e\0r\0b\0o\0s\0e\0,";
    char *line = NULL;
    size_t capacity;
    bool ok = true;
    for (ssize_t length; ok && (length = getline(&line, &capacity, stream)) >= 0;) {
        r->line_number++;
        ok = memmem(line, length, wide_mark, sizeof wide_mark - 1)
                 ? fail_with("%s:%" PRId64 " is in UTF-16: save the log as UTF-8", r->path,
                             r->line_number)
                 : take_line(r, line, length);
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
        return fail_with(
            "%s holds no line such as onednn_verbose,...,exec,...: run the program with "
            "ONEDNN_VERBOSE=1, and save its output as plain text",
            path);
    qsort(r->problems + first, r->problem_count - first, sizeof *r->problems, longest_first);
    return true;
}
