/* The two halves of executing a primitive: checking its arguments, and running its plan. */
#pragma once

#include "runtime/executable.h"
#include "runtime/memory.h"
#include "runtime/primitive.h"

status find_given(int key, const dnnl_exec_arg_t *args, int count, const memory **out);
/* Finds and checks the memory of argument number `index`. Null if its tensor is empty. */
status find_argument(const primitive_desc *pd, int index, const dnnl_exec_arg_t *args, int count,
                     const memory **out);
/* `buffers` is indexed by slot. The stream finds the scratch memory unless that slot has some. */
status run_executable(executable *exe, stream *s, buffer *buffers);
