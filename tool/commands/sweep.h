/* What bench and check share: read the problems, create their trials, and report on each. */
#pragma once

#include "measure/inputs.h"

typedef struct {
    const request *request;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    inputs *inputs; /* kept from one trial to the next */
} campaign;

/* Fills in the trial's result, or complains. */
typedef bool examiner(trial *t, const campaign *c);

/* Returns the exit code. */
int campaign_run(int count, char *const *words, examiner *examine);
