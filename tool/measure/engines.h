#pragma once

#include "anydnn/anydnn.h"

/* Opens cpu, gpu or gpu:INDEX. An empty name means the first GPU, or the CPU if there is none.
 * Returns 0, or an exit code with an error message. */
int engine_open(const char *name, dnnl_engine_t *out);

/* "" and 0 where the library does not know. */
const char *engine_text(dnnl_engine_t engine, anydnn_query_t what);
int64_t engine_number(dnnl_engine_t engine, anydnn_query_t what);
