#include "measure/json.h"

#include "measure/engines.h"

#include "oneapi/dnnl/dnnl_debug.h"

#include <cjson/cJSON.h>
#include <math.h>

enum { JSON_VERSION = 1 };

static void add_text(cJSON *object, const char *key, const char *text)
{
    allocated(cJSON_AddStringToObject(object, key, text ? text : ""));
}

static void add_number(cJSON *object, const char *key, double value)
{
    allocated(cJSON_AddNumberToObject(object, key, value));
}

static void add_sizes(cJSON *object, const char *key, const dnnl_dim_t *sizes, int count)
{
    cJSON *array = allocated(cJSON_AddArrayToObject(object, key));
    for (int i = 0; i < count; i++)
        cJSON_AddItemToArray(array, allocated(cJSON_CreateNumber((double)sizes[i])));
}

static cJSON *operand_object(const measurement *t, const operand *o)
{
    const_dnnl_memory_desc_t layout = measurement_layout(t, o);
    const dnnl_dim_t *strides = layout_strides(layout);
    cJSON *object = allocated(cJSON_CreateObject());
    add_text(object, "role", o->role);
    add_text(object, "type", dnnl_dt2str(o->type));
    add_sizes(object, "dims", o->shape.dims, o->shape.ndims);
    add_sizes(object, "strides", strides, strides ? o->shape.ndims : 0);
    add_number(object, "bytes", (double)dnnl_memory_desc_get_size(layout));
    add_number(object, "argument", o->argument);
    if (o->is_constant)
        add_number(object, "constant", (double)o->constant);
    else
        allocated(cJSON_AddNullToObject(object, "constant"));
    return object;
}

static void add_problem(cJSON *object, const problem *p)
{
    const window *w = &p->window;
    add_text(object, "primitive", p->kind->name);
    add_text(object, "setup", p->setup);
    add_text(object, "descriptor", p->descriptor);
    add_number(object, "origin", p->origin);
    const dnnl_alg_kind_t algorithm = p->cell ? p->cell : p->algorithm;
    add_text(object, "algorithm", algorithm ? dnnl_alg_kind2str(algorithm) : "");
    add_sizes(object, "kernel", w->kernel, w->ndims);
    add_sizes(object, "strides", w->strides, w->ndims);
    add_sizes(object, "dilation", w->dilation, w->ndims);
    add_sizes(object, "padding_before", w->padding_before, w->ndims);
    add_sizes(object, "padding_after", w->padding_after, w->ndims);
    add_number(object, "groups", (double)p->groups);
    add_number(object, "axis", p->axis);
    add_number(object, "epsilon", p->epsilon);
    add_number(object, "flops", round(p->flops));
    add_number(object, "bytes", round(problem_bytes(p)));
    add_number(object, "logged_calls", (double)p->logged_calls);
    add_number(object, "logged_us", logged_microseconds(p));
}

static cJSON *trial_object(const measurement *t)
{
    cJSON *object = allocated(cJSON_CreateObject());
    add_problem(object, t->problem);
    add_text(object, "implementation", t->implementation);
    add_number(object, "rank", t->rank);
    add_text(object, "error", t->error);
    add_text(object, "verdict", measurement_verdict(t));
    add_number(object, "deviation", t->deviation);
    add_number(object, "time_us", t->error ? 0 : t->seconds * 1e6);
    add_number(object, "share", measurement_share(t));
    cJSON *operands = allocated(cJSON_AddArrayToObject(object, "operands"));
    for (int i = 0; i < t->problem->operand_count; i++)
        cJSON_AddItemToArray(operands, operand_object(t, &t->problem->operands[i]));
    return object;
}

void json_write(FILE *out, const measurement_list *measurements, dnnl_engine_t engine)
{
    cJSON *root = allocated(cJSON_CreateObject());
    add_number(root, "version", JSON_VERSION);
    add_text(root, "device", engine_text(engine, anydnn_query_name_str));
    add_text(root, "driver", engine_text(engine, anydnn_query_driver_str));
    cJSON *trials = allocated(cJSON_AddArrayToObject(root, "trials"));
    for (int i = 0; i < measurements->count; i++)
        cJSON_AddItemToArray(trials, trial_object(&measurements->at[i]));
    char *text = allocated(cJSON_PrintUnformatted(root));
    fprintf(out, "%s\n", text);
    cJSON_free(text);
    cJSON_Delete(root);
}
