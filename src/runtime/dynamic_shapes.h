/* A primitive with run-time dimensions has no plan. Each execution asks the primitive cache for
 * the one that its memory objects describe. Sizes are arguments, so kernels are mostly shared. */
#pragma once

#include "runtime/executable.h"

/* Gives a new reference. */
status executable_for_memory(const executable *open, const dnnl_exec_arg_t *args, int count,
                             executable **out);
