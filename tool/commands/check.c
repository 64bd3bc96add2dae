/* Runs a measurement and the CPU's plain implementation on the same values, and compares every
 * operand. Outputs start random, so one that is left unwritten shows, and so does a changed input.
 */

#include "commands/commands.h"
#include "commands/self_test.h"
#include "commands/sweep.h"

#include <math.h>
#include <stdlib.h>

/* The two that are compared. The reference's engine and stream also do the conversions. */
enum { TRIED, REFERENCE, SIDES };

typedef struct {
    const measurement *measurement;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    inputs inputs;
} side;

static bool reorder(const side *host, const_dnnl_memory_desc_t from, void *source,
                    const_dnnl_memory_desc_t to, void *destination)
{
    dnnl_primitive_desc_t description = NULL;
    dnnl_primitive_t primitive = NULL;
    dnnl_exec_arg_t ends[] = {{DNNL_ARG_FROM}, {DNNL_ARG_TO}};
    const bool ok = succeeded(dnnl_memory_create(&ends[0].memory, from, host->engine, source)) &&
                    succeeded(dnnl_memory_create(&ends[1].memory, to, host->engine, destination)) &&
                    succeeded(dnnl_reorder_primitive_desc_create(&description, from, host->engine,
                                                                 to, host->engine, NULL)) &&
                    succeeded(dnnl_primitive_create(&primitive, description)) &&
                    succeeded(dnnl_primitive_execute(primitive, host->stream, COUNT(ends), ends)) &&
                    succeeded(dnnl_stream_wait(host->stream));
    dnnl_primitive_destroy(primitive);
    dnnl_primitive_desc_destroy(description);
    dnnl_memory_destroy(ends[0].memory);
    dnnl_memory_destroy(ends[1].memory);
    return ok;
}

typedef enum { READ, WRITE } direction;

/* Moves an operand from or to row-major `values`, with no kernel of the device's. */
static bool transfer(const side *sides, int which, int index, direction way, double *values)
{
    const operand *o = &sides[which].measurement->problem->operands[index];
    const_dnnl_memory_desc_t layout = measurement_layout(sides[which].measurement, o);
    dnnl_memory_t memory = sides[which].inputs.set[0][index].memory;
    dnnl_memory_desc_t plain;
    void *data;
    if (!layout_create(&o->shape, dnnl_f64, "abx", &plain))
        return false;
    bool ok = succeeded(dnnl_memory_map_data(memory, &data));
    if (ok) {
        ok = way == READ ? reorder(&sides[REFERENCE], layout, data, plain, values)
                         : reorder(&sides[REFERENCE], plain, values, layout, data);
        ok = succeeded(dnnl_memory_unmap_data(memory, data)) && ok;
    }
    dnnl_memory_desc_destroy(plain);
    return ok;
}

/* 0 for a workspace, whose contents are private to the implementation, and for the inputs that no
 * reorder takes. Those have one layout, so both sides have drawn the same values. */
static size_t value_count(const operand *o)
{
    return o->layout && !layout_is_sparse(o->layout) && !layout_is_host_scalar(o->layout) &&
                   o->type != dnnl_s64
               ? (size_t)shape_volume(&o->shape)
               : 0;
}

static bool prepare_operand(side *sides, int index)
{
    const operand *o = &sides->measurement->problem->operands[index];
    const size_t count = value_count(o);
    if (!count)
        return true;
    /* Writing both also clears the padding of blocked layouts. */
    double *values = allocated(calloc(count, sizeof *values));
    const bool ok = transfer(sides, REFERENCE, index, READ, values) &&
                    transfer(sides, REFERENCE, index, WRITE, values) &&
                    transfer(sides, TRIED, index, WRITE, values);
    free(values);
    return ok;
}

/* The largest difference, as a share of the largest magnitude. An integer may round either way. */
static double deviation(const double *tried, const double *expected, size_t count, bool integers)
{
    double difference = 0, magnitude = 0;
    for (size_t i = 0; i < count; i++) {
        if (isfinite(tried[i]) && isfinite(expected[i])) {
            difference = fmax(difference, fabs(tried[i] - expected[i]) - integers);
            magnitude = fmax(magnitude, fmax(fabs(tried[i]), fabs(expected[i])));
        } else if (tried[i] != expected[i] && !(isnan(tried[i]) && isnan(expected[i]))) {
            return 1;
        }
    }
    return difference ? difference / magnitude : 0;
}

/* Two steps of the operand's type, or what a long sum in f32 may lose. */
static double tolerance(const problem *p, dnnl_data_type_t type)
{
    dnnl_fpmath_mode_t mode = dnnl_fpmath_mode_strict;
    dnnl_primitive_attr_get_fpmath_mode(p->attributes, &mode);
    const double stored = type == dnnl_f4_e2m1   ? 0x1p-1
                          : type == dnnl_f8_e5m2 ? 0x1p-2
                          : type == dnnl_f8_e4m3 ? 0x1p-3
                          : type == dnnl_bf16    ? 0x1p-6
                          : type == dnnl_f16     ? 0x1p-9
                                                 : 0x1p-13;
    return fmax(fmax(stored, p->least_tolerance), mode == dnnl_fpmath_mode_strict ? 0 : 0x1p-6);
}

static bool compare_operand(const side *sides, int index, measurement *t)
{
    const operand *o = &t->problem->operands[index];
    const size_t count = value_count(o);
    if (!count)
        return true;
    double *values = allocated(calloc(count, SIDES * sizeof *values));
    bool ok = transfer(sides, TRIED, index, READ, values) &&
              transfer(sides, REFERENCE, index, READ, values + count);
    if (ok) {
        const double found = deviation(values, values + count, count, is_integer(o->type));
        const double allowed = tolerance(t->problem, o->type);
        t->deviation = fmax(t->deviation, found);
        ok = found <= allowed ||
             fail_with("%s is off by %.2g, and %.2g is allowed", o->role, found, allowed);
    }
    free(values);
    return ok;
}

static bool run_and_compare(side *sides, measurement *t)
{
    const int count = t->problem->operand_count;
    bool ok = true;
    for (side *s = sides; ok && s < sides + SIDES; s++)
        ok = inputs_add_set(&s->inputs, s->measurement, s->engine);
    for (int i = 0; ok && i < count; i++)
        ok = prepare_operand(sides, i);
    for (const side *s = sides; ok && s < sides + SIDES; s++)
        ok = succeeded(dnnl_primitive_execute(s->measurement->primitive, s->stream, count,
                                              s->inputs.set[0])) &&
             succeeded(dnnl_stream_wait(s->stream));
    for (int i = 0; ok && i < count; i++)
        ok = compare_operand(sides, i, t);
    for (side *s = sides; s < sides + SIDES; s++)
        inputs_free(&s->inputs);
    return ok;
}

static bool check_one(measurement *t, const sweep *c)
{
    side sides[SIDES] = {{t, c->engine, c->stream}}, *host = &sides[REFERENCE];
    measurement_list reference = {0};
    dnnl_engine_kind_t kind;
    bool ok =
        succeeded(dnnl_engine_get_kind(c->engine, &kind)) &&
        succeeded(dnnl_engine_create(&host->engine, dnnl_cpu, 0)) &&
        succeeded(dnnl_stream_create(&host->stream, host->engine, dnnl_stream_default_flags)) &&
        measurement_create_reference(t->problem, host->engine, &reference);
    host->measurement = reference.at;
    ok = ok && run_and_compare(sides, t);
    if (ok)
        t->verdict = kind == dnnl_cpu && t->rank == host->measurement->rank ? "reference" : "right";
    measurements_free(&reference);
    dnnl_stream_destroy(host->stream);
    dnnl_engine_destroy(host->engine);
    return ok;
}

static int run(int count, char *const *words)
{
    return (asks_for_self_test(count, words) ? self_test_run : sweep_run)(count, words, check_one);
}

const command check_command = {
    .name = "check",
    .summary = "compare primitives' results with the plain CPU implementation's",
    .help = "Usage: anydnn check, and the words of anydnn bench\n"
            "       anydnn check [--engine=NAME] [--seed=N] [--impls=N|all]\n"
            "\n"
            "Runs each problem once on random data, and compares every tensor with what the CPU's\n"
            "plain implementation gives. anydnn bench --help has the problems and options.\n"
            "Given no problem, it draws its own, and ends with a report to paste into a bug.\n"
            "\n"
            "  anydnn check --conv --dt=f16 --dir=FWD_B,BWD_D,BWD_W mb2ic64ih14oc64kh3ph1\n"
            "  anydnn check --impls=all --matmul --dt=bf16 333x200:200x136\n"
            "  anydnn check --engine=gpu:1 --log=run.log\n"
            "\n"
            "Exit codes: 0 all are right, 1 some are wrong or could not run, 2 bad input,\n"
            "3 no such device.\n",
    .run = run,
};
