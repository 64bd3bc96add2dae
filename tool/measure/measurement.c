#include "measure/measurement.h"

#include "anydnn/anydnn.h"

#include <stdlib.h>
#include <string.h>

static measurement *append(measurement_list *list, measurement t)
{
    list->at = allocated(reallocarray(list->at, list->count + 1, sizeof t));
    list->at[list->count] = t;
    return &list->at[list->count++];
}

static const char *implementation_name(const_dnnl_primitive_desc_t description)
{
    const char *name = "";
    dnnl_primitive_desc_query(description, dnnl_query_impl_info_str, 0, &name);
    return name;
}

static bool is_chosen(const name_filter *filter, const char *name)
{
    if (!filter->parts)
        return true;
    char *copy = allocated(strdup(filter->parts)), *rest = copy;
    bool is_named = false;
    for (const char *part; (part = strsep(&rest, ","));)
        is_named |= *part && strcasestr(name, part);
    free(copy);
    return is_named != filter->rejects;
}

static void append_failure(measurement_list *list, const problem *p, bool is_skipped)
{
    measurement_fail(
        append(list, (measurement){p, .implementation = "", .is_skipped = is_skipped}));
}

static bool describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    return p->refusal ? fail_with("%s", p->refusal) : succeeded(problem_describe(p, engine, out));
}

static void list_implementations(const request *r, const problem *p, dnnl_engine_t engine,
                                 measurement_list *list)
{
    const int first = list->count;
    dnnl_primitive_desc_t cursor;
    if (!describe(p, engine, &cursor)) {
        append_failure(list, p, p->is_skipped);
        return;
    }
    int rank = 0;
    do {
        if (is_chosen(r->filter.parts ? &r->filter : &p->filter, implementation_name(cursor))) {
            measurement *t = append(list, (measurement){p, rank, ""});
            if (succeeded(dnnl_primitive_desc_clone(&t->description, cursor)))
                t->implementation = implementation_name(t->description);
            else
                measurement_fail(t);
        }
        rank++;
    } while (list->count - first < r->most_implementations &&
             dnnl_primitive_desc_next_impl(cursor) == dnnl_success);
    dnnl_primitive_desc_destroy(cursor);
    if (list->count == first) {
        error_set("--impl and --skip-impl leave none of its %d implementations", rank);
        append_failure(list, p, true);
    }
}

measurement_list measurements_create(const request *r, dnnl_engine_t engine)
{
    measurement_list list = {0};
    for (int i = 0, created = 0; i < r->problem_count; i++) {
        list_implementations(r, &r->problems[i], engine, &list);
        for (; created < list.count; created++) {
            measurement *t = &list.at[created];
            if (!t->error && !succeeded(dnnl_primitive_create(&t->primitive, t->description)))
                measurement_fail(t);
        }
    }
    return list;
}

/* This query waits for the kernels that are compiling, even if the disk cache is off. */
void wait_for_compiles(void)
{
    anydnn_disk_cache_describe(NULL, NULL, NULL, NULL);
}

bool measurement_create_reference(const problem *p, dnnl_engine_t cpu, measurement_list *out)
{
    *out = (measurement_list){0};
    measurement *t = append(out, (measurement){p});
    if (!describe(p, cpu, &t->description))
        return false;
    while (dnnl_primitive_desc_next_impl(t->description) == dnnl_success)
        t->rank++;
    return succeeded(dnnl_primitive_create(&t->primitive, t->description));
}

void measurements_free(measurement_list *list)
{
    for (measurement *t = list->at; t < list->at + list->count; t++) {
        if (t->primitive)
            dnnl_primitive_destroy(t->primitive);
        if (t->description)
            dnnl_primitive_desc_destroy(t->description);
        free(t->error);
    }
    free(list->at);
}

void measurement_fail(measurement *t)
{
    t->error = allocated(strdup(last_error()));
}

const_dnnl_memory_desc_t measurement_layout(const measurement *t, const operand *o)
{
    if (!t->description || (o->layout && !layout_is_any(o->layout)))
        return o->layout;
    return dnnl_primitive_desc_query_md(t->description, dnnl_query_exec_arg_md, o->argument);
}

const char *measurement_verdict(const measurement *t)
{
    return t->is_skipped ? "skipped" : t->verdict ? t->verdict : "";
}

double measurement_share(const measurement *t)
{
    return t->error || !t->seconds ? 0 : t->peak_seconds / t->seconds;
}
