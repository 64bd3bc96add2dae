/* Work on the caller's own memory, with no handles. */
#pragma once

#include "ops/operation.h"

/* Runs a request on the CPU, at once. `addresses` has one for each of its arguments, and the
 * operation adds none. */
status run_immediately(const request *r, const void *const *addresses);
