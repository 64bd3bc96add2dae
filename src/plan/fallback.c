#include "plan/fallback.h"

#include "core/log.h"

#include <stdlib.h>
#include <strings.h>

static bool is_turned_off(void)
{
    const char *value = getenv("ANYDNN_KERNEL_FALLBACK");
    return value && strcasecmp(value, "off") == 0;
}

/* Returns whether there were any. */
static bool exclude_failures(const plan *p, const context *c, exclusion_list *excluded)
{
    const char *name = NULL;
    for (const task *t = p->tasks; t; t = t->next) {
        task_origin *added = t->has_failed ? APPEND(excluded->origins, excluded->count) : NULL;
        if (added) {
            *added = t->origin;
            name = t->origin.implementation;
        }
    }
    if (name && log_is_on(LOG_ERROR))
        log_line(
            "common,warn,a kernel of \"%s\" failed on %s, so the next implementation is tried: %s",
            name, c->device.name, error_message());
    return name;
}

status plan_prepare_or_replace(plan *p, context *c, replanner *replan, void *self)
{
    status result = plan_prepare(p, c);
    if (result != dnnl_runtime_error || is_turned_off())
        return result;
    text reason = {0};
    text_append(&reason, error_message());
    exclusion_list excluded = {0};
    plan other = {0};
    for (const plan *failed = p;
         result == dnnl_runtime_error && exclude_failures(failed, c, &excluded); failed = &other) {
        plan_free(&other);
        result = replan(self, &excluded, &other);
        if (result == dnnl_success)
            result = plan_prepare(&other, c);
    }
    plan_free(result == dnnl_success ? p : &other);
    if (result == dnnl_success)
        *p = other;
    else
        result = reason.failed ? out_of_memory() : fail(dnnl_runtime_error, "%s", reason.chars);
    free(excluded.origins);
    text_free(&reason);
    return result;
}
