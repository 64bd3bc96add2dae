/* A measurement is one implementation of one problem on an engine. */
#pragma once

#include "parse/request.h"

typedef struct {
    const problem *problem;
    int rank; /* its place in the library's order of preference, from 0 */
    const char *implementation;
    dnnl_primitive_desc_t description;
    dnnl_primitive_t primitive;
    char *error;         /* why it has no result, or NULL */
    bool is_skipped;     /* the error is no failure */
    double seconds;      /* 0 until it is timed */
    double peak_seconds; /* its time at the device's limit, or 0 */
    const char *verdict; /* of its check, or NULL */
    double deviation;
} measurement;

typedef struct {
    measurement *at;
    int count;
} measurement_list;

/* Creates the primitives, whose kernels then compile on all cores. Every problem gets at least one
 * measurement, which may hold only an error. */
measurement_list measurements_create(const request *r, dnnl_engine_t engine);
void measurements_free(measurement_list *list);

/* Call this before timing: a compile in the background takes cores from what is timed. */
void wait_for_compiles(void);

/* The CPU's last implementation, which is the plain one. Its list must be freed even on failure. */
bool measurement_create_reference(const problem *p, dnnl_engine_t cpu, measurement_list *out);

/* Records this thread's error message as the measurement's error. */
void measurement_fail(measurement *t);

/* The operand's layout, with `any` resolved. */
const_dnnl_memory_desc_t measurement_layout(const measurement *t, const operand *o);

/* That of its check, "skipped", or "". */
const char *measurement_verdict(const measurement *t);

/* The share of the device's limit, or 0 if that is unknown. */
double measurement_share(const measurement *t);
