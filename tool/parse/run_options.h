/* The options that steer a run, and state no problem. */
#pragma once

#include "parse/request.h"

/* Fails if `name` is no such option. */
bool set_run_option(request *r, const char *name, const char *value);

/* An empty list of `parts` chooses all implementations. */
void filter_set(name_filter *filter, const char *parts, bool rejects);
