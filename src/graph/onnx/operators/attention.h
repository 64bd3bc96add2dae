#pragma once

#include "graph/onnx/call.h"
#include "graph/terms/attention.h"

/* The step aligns the last query with the last key. Where the first query instead follows
 * `past` keys, and that is not the same, the window becomes a mask. */
void align_window(attention_inputs *a, int64_t past);
