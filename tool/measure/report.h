/* Results as a table, CSV or JSON. A row is written as its measurement ends, and JSON at the end.
 */
#pragma once

#include "measure/measurement.h"

#include <stdio.h>

typedef struct {
    FILE *out;
    format format;
    const measurement_list *measurements;
    dnnl_engine_t engine;
    int problem_width, implementation_width;
} report;

report report_begin(FILE *out, format f, const measurement_list *measurements,
                    dnnl_engine_t engine);
void report_measurement(const report *r, int index);
void report_end(const report *r);
