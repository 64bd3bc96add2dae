/* What the tensor*.c files share. */
#pragma once

#include "core/tensor/tensor.h"

static inline bool is_runtime(int64_t value)
{
    return value == DNNL_RUNTIME_DIM_VAL;
}

/* Starts a descriptor that has checked dimensions and no layout yet. */
status tensor_begin(tensor *out, int rank, const int64_t *dims, dtype type);
/* Pads `t` to the blocks that it has, and makes it dense with its axes in `order`. */
void tensor_pack(tensor *t, const int *order);
/* Checks the strides and the size of `t`, and copies it to `out`. */
status tensor_finish(tensor *out, const tensor *t);
/* The same checks, except that a stride may split a byte. */
status tensor_check_layout(const tensor *t);
