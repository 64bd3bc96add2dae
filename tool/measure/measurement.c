#include "measure/measurement.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_THREADS = 64 };

typedef struct creation {
    const request *request;
    dnnl_engine_t engine;
    measurement_list *by_problem;
    measurement_list all;

    void (*task)(struct creation *c, int index);
    int task_count;
    atomic_int next_task;
} creation;

static void *run_tasks(void *context)
{
    creation *c = context;
    for (int index; (index = c->next_task++) < c->task_count;)
        c->task(c, index);
    return NULL;
}

/* Plain threads, because a CPU primitive made inside an OpenMP team may plan for one core. */
static void in_parallel(creation *c, void (*task)(creation *, int), int count)
{
    c->task = task;
    c->task_count = count;
    c->next_task = 0;
    const long cores = sysconf(_SC_NPROCESSORS_ONLN);
    pthread_t threads[MAX_THREADS];
    int started = 0;
    while (started < MAX_THREADS && started + 1 < cores && started + 1 < count &&
           !pthread_create(&threads[started], NULL, run_tasks, c))
        started++;
    run_tasks(c);
    while (started)
        pthread_join(threads[--started], NULL);
}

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

static bool has_any_part(const char *name, const fields *parts)
{
    for (int i = 0; i < parts->count; i++)
        if (*parts->at[i] && strcasestr(name, parts->at[i]))
            return true;
    return false;
}

static bool is_chosen(const request *r, const char *name)
{
    return (!*r->wanted.text || has_any_part(name, &r->wanted)) && !has_any_part(name, &r->skipped);
}

static bool describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    return p->refusal ? fail_with("%s", p->refusal) : succeeded(problem_describe(p, engine, out));
}

static void list_implementations(creation *c, int index)
{
    const problem *p = &c->request->problems[index];
    measurement_list *list = &c->by_problem[index];
    dnnl_primitive_desc_t cursor;
    if (!describe(p, c->engine, &cursor)) {
        measurement_fail(append(list, (measurement){p, .implementation = ""}));
        return;
    }
    int rank = 0;
    do {
        if (is_chosen(c->request, implementation_name(cursor))) {
            measurement *t = append(list, (measurement){p, rank, ""});
            if (succeeded(dnnl_primitive_desc_clone(&t->description, cursor)))
                t->implementation = implementation_name(t->description);
            else
                measurement_fail(t);
        }
        rank++;
    } while (list->count < c->request->most_implementations &&
             dnnl_primitive_desc_next_impl(cursor) == dnnl_success);
    dnnl_primitive_desc_destroy(cursor);
    if (!list->count) {
        error_set("--impl and --skip-impl leave none of its %d implementations", rank);
        measurement_fail(append(list, (measurement){p, .implementation = ""}));
    }
}

static void create_primitive(creation *c, int index)
{
    measurement *t = &c->all.at[index];
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an empty list has no tasks.
    if (!t->error && !succeeded(dnnl_primitive_create(&t->primitive, t->description)))
        measurement_fail(t);
}

measurement_list measurements_create(const request *r, dnnl_engine_t engine)
{
    creation c = {r, engine, allocated(calloc(r->problem_count, sizeof *c.by_problem))};
    in_parallel(&c, list_implementations, r->problem_count);
    for (int i = 0; i < r->problem_count; i++) {
        for (int j = 0; j < c.by_problem[i].count; j++)
            append(&c.all, c.by_problem[i].at[j]);
        free(c.by_problem[i].at);
    }
    free(c.by_problem);
    in_parallel(&c, create_primitive, c.all.count);
    return c.all;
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
