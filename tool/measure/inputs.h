/* Random operands on the device. Several sets take turns, so that the data does not stay in a
 * cache. */
#pragma once

#include "measure/measurement.h"

enum { INPUT_SETS = 4 };

/* All sets share one destination. A zeroed struct holds nothing. */
typedef struct {
    const problem *problem;
    int count, set_count;
    dnnl_exec_arg_t set[INPUT_SETS][MAX_OPERANDS];
    bool is_owned[INPUT_SETS][MAX_OPERANDS];
} inputs;

/* A set with the same number gets the same values. `in` must be freed even on failure. */
bool inputs_add_set(inputs *in, const measurement *t, dnnl_engine_t engine);

/* Makes `in` fit the measurement. The data stays if it already does. */
bool inputs_prepare(inputs *in, const measurement *t, dnnl_engine_t engine);
void inputs_free(inputs *in);
