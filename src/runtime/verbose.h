/* What the log says about primitives. */
#pragma once

#include "core/log.h"
#include "core/text.h"
#include "driver/driver.h"
#include "runtime/primitive_desc.h"

bool verbose_wants(log_topic topic, const struct executable *exe);

/* `event` is "exec" or "create:cache_hit". */
void verbose_timing(const char *event, const primitive_desc *pd, double milliseconds);
/* For plan_target.on_decline, with the executable as its listener. */
void verbose_decline(const void *listener, const char *name);
/* These two print a plan_target.listing, which they overwrite. */
void verbose_listing(const context *c, const char *component, const char *subject, text *listing);
void verbose_plan(const struct executable *exe, text *listing);
/* Logs the last error if `result` is a failure, and passes it through. `action` is "create" or
 * "exec". */
status verbose_failure(const char *action, const operation_type *type, status result);
