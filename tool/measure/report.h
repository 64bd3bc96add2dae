/* Results as a table, CSV or JSON. Each trial is written as it ends. */
#pragma once

#include "measure/measurement.h"

#include <stdio.h>

typedef struct {
    FILE *out;
    format format;
    const trial_list *trials;
    int problem_width, implementation_width;
} report;

report report_begin(FILE *out, format f, const trial_list *trials, dnnl_engine_t engine);
void report_trial(const report *r, int index);
void report_end(const report *r);
