/* What a program printed under ONEDNN_VERBOSE, with any other output mixed in. */
#pragma once

#include "parse/request.h"

/* Adds each distinct execution as a problem, in order of their total time. "-" is the standard
 * input. One that the tool cannot state becomes a problem with a refusal. */
bool verbose_log_read(const char *path, request *r);
