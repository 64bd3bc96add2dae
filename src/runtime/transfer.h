/* Reorders between engines. They run on the GPU, and what lies elsewhere is staged there. */
#pragma once

#include "runtime/primitive.h"

/* Whether a reorder only moves one unbroken run of bytes. */
bool is_plain_copy(const operation *op);
/* Returns when the work is done. */
status execute_between_engines(const primitive_desc *pd, stream *s, const dnnl_exec_arg_t *args,
                               int count);
