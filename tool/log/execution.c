#include "log/execution.h"

#include "log/partition_line.h"
#include "log/primitive_line.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The program's own output may follow the number, and its locale may have put a comma in it. */
static bool read_time(const char *text, double *seconds)
{
    char number[32], *end;
    const size_t whole = strspn(text, "0123456789");
    if (!whole)
        return false;
    *(char *)mempcpy(number, text, strnlen(text, sizeof number - 1)) = 0;
    if (whole < sizeof number - 1 && text[whole] == ',')
        number[whole] = '.';
    const double milliseconds = strtod(number, &end);
    if (!isfinite(milliseconds) || *end == 'x' || *end == ':' || text[whole] == 'x')
        return false;
    *seconds = milliseconds * 1e-3;
    return true;
}

/* The time is the first number among the fields from the `first` on. */
static void cut_time(execution *e, int first)
{
    char *comma = strchr(e->fields, ',');
    for (int field = 1; comma && !e->has_time; field++) {
        e->has_time = field >= first && read_time(comma + 1, &e->seconds);
        if (e->has_time)
            *comma = 0;
        else
            comma = strchr(comma + 1, ',');
    }
}

static int count_fields(const char *text)
{
    int count = 1;
    for (; *text; text++)
        count += *text == ',';
    return count;
}

/* What precedes "exec" differs between releases: a version, a time of day, a component. */
bool execution_find(char *text, bool is_graph, execution *out)
{
    *out = (execution){is_graph ? FROM_GRAPH : FROM_PRIMITIVE};
    for (int i = 0; text && !out->fields && i < 5; i++) {
        const char *field = strsep(&text, ",");
        out->source = !strcmp(field, "graph")           ? FROM_GRAPH
                      : !strcmp(field, "ukernel")       ? FROM_MICROKERNEL
                      : !strcmp(field, "exec:external") ? FROM_OTHER_LIBRARY
                                                        : out->source;
        if (!strcmp(field, "exec") || out->source == FROM_OTHER_LIBRARY)
            out->fields = text ? text : strchr(field, 0);
    }
    if (!out->fields)
        return false;
    /* A graph also logs single operations, in a few fields. */
    const bool is_partition =
        out->source == FROM_GRAPH && count_fields(out->fields) > PARTITION_FIELDS;
    cut_time(out, is_partition                        ? PARTITION_FIELDS
                  : out->source == FROM_GRAPH         ? 3
                  : out->source == FROM_OTHER_LIBRARY ? 1
                                                      : PRIMITIVE_FIELDS);
    return true;
}

static bool state(const execution *e, char *const *field, int count, problem *out)
{
    if (e->source == FROM_OTHER_LIBRARY)
        return fail_with("another library's kernel, within a primitive that has a line of its own");
    if (e->source == FROM_MICROKERNEL)
        return fail_with("a microkernel is no primitive: it runs inside the program's own loops");
    if (e->source == FROM_GRAPH && count < PARTITION_FIELDS)
        return fail_with("a step within a graph partition, or a partition's line cut short");
    if (e->source == FROM_PRIMITIVE && count + e->has_time != PRIMITIVE_FIELDS + 1)
        return fail_with("the line has %d fields after exec, not %d: it is cut short, or other "
                         "commas are in it",
                         count + e->has_time, PRIMITIVE_FIELDS + 1);
    if (!e->has_time)
        return fail_with("the line does not end in a time");
    return (e->source == FROM_GRAPH ? partition_line_parse : primitive_line_parse)(field, out);
}

problem execution_problem(const execution *e, const char *place)
{
    const int count = count_fields(e->fields);
    char *field[PRIMITIVE_FIELDS], *rest = e->fields, nothing[] = "";
    for (int i = 0; i < COUNT(field); i++)
        field[i] = rest ? strsep(&rest, ",") : nothing;
    problem p;
    if (!state(e, field, count, &p)) {
        const bool is_graph = e->source == FROM_GRAPH, is_foreign = e->source == FROM_OTHER_LIBRARY;
        const char *name = is_graph ? "graph" : is_foreign ? "external" : field[PRIMITIVE_KIND];
        const char *descriptor = field[is_graph     ? PARTITION_KIND
                                       : is_foreign ? 0
                                                    : PRIMITIVE_DESCRIPTOR];
        static const primitive_kind no_kind = {.name = ""};
        error_set("%s: %s", place, last_error());
        p = (problem){&no_kind, allocated(strndup(name, MAX_WORD)),
                      allocated(strndup(descriptor, MAX_WORD)),
                      .refusal = allocated(strdup(last_error()))};
    }
    p.overlaps_others = e->source == FROM_GRAPH || e->source == FROM_OTHER_LIBRARY;
    return p;
}
