/* Executes a problem with one implementation on one device, in guarded memory. */
#pragma once

#include "support/findings.h"
#include "support/request.h"

typedef struct {
    dnnl_status_t status;
    char implementation[128];
    contents outputs; /* the caller frees them */
    findings found;   /* a call that failed, and bytes that should not have changed */
} outcome;

void run_problem(const problem *p, const contents *inputs, const device *d, int implementation,
                 outcome *out);
