/* A primitive with run-time dimensions has no plan. Each execution asks the primitive cache for
 * the one that its memory objects describe. Sizes are arguments, so kernels are mostly shared. */
#pragma once

#include "runtime/recipe.h"

/* Gives a new reference. */
status recipe_for_memory(const recipe *open, const dnnl_exec_arg_t *args, int count, recipe **out);
