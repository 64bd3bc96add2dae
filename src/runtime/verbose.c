#include "runtime/verbose.h"

#include "core/names.h"
#include "driver/discovery.h"
#include "oneapi/dnnl/dnnl_version.h"
#include "ops/verbose/format.h"
#include "runtime/engine.h"
#include "runtime/executable.h"

#include <omp.h>
#include <stdio.h>
#include <string.h>

static void print_header(void)
{
    log_line("info,oneDNN v%d.%d.%d (commit anydnn %s)", DNNL_VERSION_MAJOR, DNNL_VERSION_MINOR,
             DNNL_VERSION_PATCH, ANYDNN_VERSION);
    log_line("info,cpu,runtime:OpenMP,nthr:%d", omp_get_max_threads());
    log_line("primitive,info,template:%soperation,engine,primitive,implementation,prop_kind,"
             "memory_descriptors,attributes,auxiliary,problem_desc,exec_time",
             log_has_timestamps() ? "timestamp," : "");
}

/* A GPU is named when it is first used, since listing them all would open them all. */
static void introduce(const context *c)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_ullong introduced;
    pthread_once(&once, print_header);
    if (!c || c->driver == &host_driver)
        return;
    const int index = gpu_index(c);
    const unsigned long long bit = 1ULL << (unsigned)index % MAX_DEVICES;
    if (!(atomic_fetch_or(&introduced, bit) & bit))
        log_line("info,gpu,engine,%d,backend:%s,name:%s,driver_version:%s", index,
                 driver_name_of(c), c->device.name, c->device.driver_version);
}

static const char *name_of(const operation_type *type)
{
    return type->kind == dnnl_undefined_primitive ? type->name : primitive_kind_name(type->kind);
}

static bool wants(log_topic topic, const operation_type *type)
{
    return log_is_on(topic) && log_admits(name_of(type));
}

bool verbose_wants(log_topic topic, const executable *exe)
{
    return wants(topic, exe->op->type);
}

static void print_event(const char *event, const executable *exe, const char *engines,
                        const char *name, const char *last)
{
    text columns = {0};
    format_operation(&columns, exe->op);
    if (!columns.failed)
        log_line("primitive,%s,%s,%s,%s,%s,%s", event, engines, name_of(exe->op->type), name,
                 columns.chars, last);
    text_free(&columns);
}

void verbose_timing(const char *event, const primitive_desc *pd, double milliseconds)
{
    char engines[16], time[32];
    snprintf(engines, sizeof engines, pd->executable->is_between_engines ? "%s2%s" : "%s",
             engine_kind_name(pd->src_engine->kind), engine_kind_name(pd->dst_engine->kind));
    snprintf(time, sizeof time, "%g", milliseconds);
    introduce(pd->executable->context);
    print_event(event, pd->executable, engines, pd->executable->name, time);
}

void verbose_decline(const void *listener, const char *name)
{
    const executable *exe = listener;
    if (!verbose_wants(LOG_DISPATCH, exe))
        return;
    char event[64], reason[256];
    snprintf(event, sizeof event, "create:dispatch,%s", name_of(exe->op->type));
    snprintf(reason, sizeof reason, "%.255s", error_message());
    introduce(exe->context);
    print_event(event, exe, exe->context->driver == &host_driver ? "cpu" : "gpu", name, reason);
    error_set("%s", reason);
}

void verbose_listing(const context *c, const char *component, const char *subject, text *listing)
{
    introduce(c);
    for (char *line, *rest = listing->chars; rest && (line = strtok_r(rest, "\n", &rest));)
        log_line("%s,plan,%s,%s", component, subject, line);
}

void verbose_plan(const executable *exe, text *listing)
{
    verbose_listing(exe->context, "primitive", name_of(exe->op->type), listing);
}

status verbose_failure(const char *action, const operation_type *type, status result)
{
    if (result == dnnl_success)
        return result;
    const bool is_refusal = result == dnnl_invalid_arguments || result == dnnl_unimplemented;
    if (!wants(is_refusal ? LOG_CHECK : LOG_ERROR, type))
        return result;
    introduce(NULL);
    if (is_refusal)
        log_line("primitive,%s:check,%s,%s", action, name_of(type), error_message());
    else
        log_line("primitive,error,%s,%s", name_of(type), error_message());
    return result;
}
