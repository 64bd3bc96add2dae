#include "measure/peaks.h"

#include "measure/engines.h"
#include "measure/timing.h"

#include "oneapi/dnnl/dnnl_debug.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The work grows with the device, so that it fills a large one and a small one is soon done. */
enum { FLOATS_PER_UNIT = 1 << 21, MOST_FLOATS = 1 << 26 };
enum { ROWS_PER_UNIT = 128, LEAST_ROWS = 512, MOST_ROWS = 4096 };
static const double seconds_per_peak = 0.2;

enum { MAX_PEAKS = 64, MAX_NAME = 64 };

typedef struct {
    char name[MAX_NAME];
    double rate;
} peak;

/* Bytes or operations in a second, or 0. */
static double measure(const sweep *c, const char *kind, const statement *s)
{
    problem p;
    if (!problem_parse(find_kind(kind), s, &p))
        return 0;
    measurement_list measurements =
        measurements_create(&(request){&p, 1, .most_implementations = 1}, c->engine);
    measurement *t = measurements.at;
    const bool is_timed = !t->error && inputs_prepare(c->inputs, t, c->engine) &&
                          measurement_time(t, c->inputs, c->stream, seconds_per_peak);
    const double rate = is_timed ? (p.flops ? p.flops : problem_bytes(&p)) / t->seconds : 0;
    inputs_free(c->inputs);
    measurements_free(&measurements);
    problem_free(&p);
    return rate;
}

static double measure_once(const sweep *c, const char *kind, const char *descriptor,
                           const char *types, const char *fpmath)
{
    static peak known[MAX_PEAKS]; /* a process has one sweep */
    char name[MAX_NAME];
    snprintf(name, sizeof name, "%s %s %s", kind, types, fpmath);
    int i = 0;
    while (i < MAX_PEAKS - 1 && *known[i].name && strcmp(known[i].name, name) != 0)
        i++;
    if (strcmp(known[i].name, name) != 0) {
        statement s = statement_of(descriptor);
        s.option[OPTION_DT] = types;
        s.option[OPTION_FPMATH] = fpmath;
        memcpy(known[i].name, name, sizeof name);
        known[i].rate = measure(c, kind, &s);
    }
    return known[i].rate;
}

static double bytes_per_second(const sweep *c, int64_t units)
{
    char descriptor[MAX_NAME];
    snprintf(descriptor, sizeof descriptor, "%.0f",
             fmin((double)units * FLOATS_PER_UNIT, MOST_FLOATS));
    return measure_once(c, "reorder", descriptor, "", "");
}

static double flops_per_second(const problem *p, const sweep *c, int64_t units)
{
    int rows = LEAST_ROWS;
    while (rows < MOST_ROWS && rows < units * ROWS_PER_UNIT)
        rows *= 2;
    char descriptor[MAX_NAME], types[MAX_NAME / 2];
    snprintf(descriptor, sizeof descriptor, "%dx%d:%dx%d", rows, rows, rows, rows);

    const dnnl_data_type_t type = problem_tensor(p, DNNL_ARG_SRC)->type;
    const char *name = dnnl_dt2str(type);
    snprintf(types, sizeof types, "%s:%s:%s", name, is_integer(type) ? "s8" : name,
             is_integer(type)                 ? "s32"
             : dnnl_data_type_size(type) == 1 ? "bf16"
                                              : name);
    dnnl_fpmath_mode_t mode = dnnl_fpmath_mode_strict;
    if (p->attributes && type == dnnl_f32)
        dnnl_primitive_attr_get_fpmath_mode(p->attributes, &mode);
    return measure_once(c, "matmul", descriptor, types, dnnl_fpmath_mode2str(mode));
}

double seconds_at_peak(const problem *p, const sweep *c)
{
    const int64_t units = engine_number(c->engine, anydnn_query_compute_units_s64);
    const double bytes = bytes_per_second(c, units);
    const double flops = p->flops ? flops_per_second(p, c, units) : INFINITY;
    return bytes && flops ? fmax(problem_bytes(p) / bytes, p->flops / flops) : 0;
}
