/* What bench and check share: read the problems, create their measurements, and report on each. */
#pragma once

#include "measure/inputs.h"

typedef struct {
    const request *request;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    inputs *inputs; /* kept from one measurement to the next */
} sweep;

/* Fills in the measurement's result, or sets the error message. */
typedef bool measure_function(measurement *t, const sweep *c);

/* Returns the exit code. */
int sweep_run(int count, char *const *words, measure_function *measure);
