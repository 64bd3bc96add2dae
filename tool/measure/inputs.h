/* Random operands on the device. Several sets take turns, so that the data does not stay in a
 * cache. */
#pragma once

#include "measure/measurement.h"

enum { INPUT_SETS = 4 };

/* All sets share one destination. A zeroed struct holds nothing. */
typedef struct {
    const problem *problem;
    int count;
    dnnl_exec_arg_t set[INPUT_SETS][MAX_OPERANDS];
} inputs;

/* One operand's memory, which must be destroyed even on failure. */
bool input_create(const operand *o, const_dnnl_memory_desc_t layout, dnnl_engine_t engine, int seed,
                  dnnl_memory_t *out);

/* Makes `in` fit the measurement. The data stays if it already does. */
bool inputs_prepare(inputs *in, const measurement *t, dnnl_engine_t engine);
void inputs_free(inputs *in);
