#include "measure/report.h"

#include "measure/engines.h"

#include "oneapi/dnnl/dnnl_debug.h"

#include <inttypes.h>
#include <string.h>

enum { JSON_VERSION = 1 };

static double rate(double amount, const measurement *t)
{
    return amount / t->seconds * 1e-9;
}

/* The share of the device's limit, or 0 if that is unknown. */
static double share(const measurement *t)
{
    return t->error || !t->seconds ? 0 : t->peak_seconds / t->seconds;
}

static const char *verdict(const measurement *t)
{
    return t->is_skipped ? "skipped" : t->verdict ? t->verdict : "";
}

/* The logged time of one call. */
static double logged_microseconds(const problem *p)
{
    return p->logged_calls ? p->logged_seconds * 1e6 / (double)p->logged_calls : 0;
}

/* A problem counts with the library's first choice only. */
static void table_totals(const report *r, bool of_overlapping)
{
    int64_t calls = 0, replayed = 0;
    double logged = 0, here = 0, left_out = 0;
    for (int i = 0; i < r->measurements->count; i++) {
        const measurement *t = &r->measurements->at[i];
        const problem *p = t->problem;
        if ((i && t[-1].problem == p) || p->overlaps_others != of_overlapping)
            continue;
        calls += p->logged_calls;
        *(t->error ? &left_out : &logged) += p->logged_seconds;
        if (!t->error) {
            replayed += p->logged_calls;
            here += t->seconds * (double)p->logged_calls;
        }
    }
    if (!calls || (replayed && !here))
        return;
    if (of_overlapping)
        fputs("\nGraph partitions and other libraries' kernels, whose time may overlap the "
              "primitives':",
              r->out);
    fprintf(r->out,
            "\n%" PRId64 " of %" PRId64 " calls replayed: %.3f ms in the log, %.3f ms here\n",
            replayed, calls, logged * 1e3, here * 1e3);
    if (replayed < calls)
        fprintf(r->out, "The others took %.3f ms in the log\n", left_out * 1e3);
}

static void table_row(const report *r, const measurement *t, const measurement *previous)
{
    const problem *p = t->problem;
    if (!previous || strcmp(previous->problem->setup, p->setup) != 0)
        fprintf(r->out, "--%s\n", p->setup);
    fprintf(r->out, "  %-*s  %-*s  ", r->problem_width,
            previous && previous->problem == p ? "" : p->descriptor, r->implementation_width,
            t->implementation);
    if (t->error && p->logged_calls)
        fprintf(r->out, "%6" PRId64 " x %10.2f us logged, ", p->logged_calls,
                logged_microseconds(p));
    if (t->error) {
        fprintf(r->out, "%s: %s\n", t->is_skipped ? "skipped" : "failed", t->error);
        return;
    }
    if (t->verdict) {
        fprintf(r->out, "%s, off by %.2g\n", t->verdict, t->deviation);
        return;
    }
    if (p->logged_calls)
        fprintf(r->out, "%6" PRId64 " x %10.2f us logged, here ", p->logged_calls,
                logged_microseconds(p));
    fprintf(r->out, "%10.2f us  %7.1f GB/s", t->seconds * 1e6, rate(problem_bytes(p), t));
    if (p->flops > 0)
        fprintf(r->out, "  %8.3f TFLOP/s", rate(p->flops, t) * 1e-3);
    if (share(t) > 0)
        fprintf(r->out, "  %3.0f%% of the limit", share(t) * 100);
    fputc('\n', r->out);
}

static void csv_text(FILE *out, const char *text, char end)
{
    /* The apostrophe keeps a spreadsheet from reading a formula. */
    fputs(*text && strchr("=+-@\t\r", *text) ? "\"'" : "\"", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fprintf(out, "\"%c", end);
}

static void csv_row(FILE *out, const measurement *t)
{
    csv_text(out, t->problem->setup, ',');
    csv_text(out, t->problem->descriptor, ',');
    csv_text(out, t->implementation, ',');
    if (t->error || t->verdict)
        fprintf(out, "%d,,,,", t->rank);
    else
        fprintf(out, "%d,%.6g,%.6g,%.6g,", t->rank, t->seconds * 1e6,
                rate(problem_bytes(t->problem), t), rate(t->problem->flops, t));
    csv_text(out, t->error ? t->error : "", ',');
    fprintf(out, "%" PRId64 ",%.6g,%s,%.3g,%.3g\n", t->problem->logged_calls,
            logged_microseconds(t->problem), verdict(t), t->deviation, share(t));
}

/* The members below each end in a comma, so every object closes with a number. */
static void json_text(FILE *out, const char *key, const char *text)
{
    fprintf(out, "\"%s\":\"", key);
    for (; *text; text++)
        fprintf(out, (unsigned char)*text < ' ' || strchr("\"\\", *text) ? "\\u%04x" : "%c", *text);
    fputs("\",", out);
}

static void json_sizes(FILE *out, const char *key, const dnnl_dim_t *sizes, int count)
{
    fprintf(out, "\"%s\":[", key);
    for (int i = 0; i < count; i++)
        fprintf(out, "%s%" PRId64, i ? "," : "", sizes[i]);
    fputs("],", out);
}

static void json_operand(FILE *out, const measurement *t, const operand *o)
{
    const_dnnl_memory_desc_t layout = measurement_layout(t, o);
    const dnnl_dim_t *strides = layout_strides(layout);
    fputs(o == t->problem->operands ? "{" : ",{", out);
    json_text(out, "role", o->role);
    json_text(out, "type", dnnl_dt2str(o->type));
    json_sizes(out, "dims", o->shape.dims, o->shape.ndims);
    json_sizes(out, "strides", strides, strides ? o->shape.ndims : 0);
    fprintf(out, o->is_constant ? "\"constant\":%.17g," : "\"constant\":null,",
            (double)o->constant);
    fprintf(out, "\"bytes\":%zu,\"argument\":%d}", dnnl_memory_desc_get_size(layout), o->argument);
}

static void json_row(FILE *out, const measurement *t, const measurement *previous)
{
    const problem *p = t->problem;
    const window *w = &p->window;
    fputs(previous ? ",\n{" : "\n{", out);
    json_text(out, "primitive", p->kind->name);
    json_text(out, "setup", p->setup);
    json_text(out, "descriptor", p->descriptor);
    json_text(out, "implementation", t->implementation);
    json_text(out, "error", t->error ? t->error : "");
    json_text(out, "verdict", verdict(t));
    fprintf(out, "\"deviation\":%.3g,\"logged_calls\":%" PRId64 ",\"logged_us\":%.6g,",
            t->deviation, p->logged_calls, logged_microseconds(p));
    fprintf(out, "\"epsilon\":%.9g,", p->epsilon);
    fprintf(out, "\"share\":%.3g,", share(t));
    json_text(out, "algorithm", p->algorithm ? dnnl_alg_kind2str(p->algorithm) : "");
    json_sizes(out, "kernel", w->kernel, w->ndims);
    json_sizes(out, "strides", w->strides, w->ndims);
    json_sizes(out, "dilation", w->dilation, w->ndims);
    json_sizes(out, "padding_before", w->padding_before, w->ndims);
    json_sizes(out, "padding_after", w->padding_after, w->ndims);
    fputs("\"operands\":[", out);
    for (int i = 0; i < p->operand_count; i++)
        json_operand(out, t, &p->operands[i]);
    fprintf(out, "],\"origin\":%d,\"groups\":%" PRId64 ",", p->origin, p->groups);
    fprintf(out, "\"axis\":%d,\"flops\":%.0f,\"bytes\":%.0f,\"rank\":%d,\"time_us\":%.6g}", p->axis,
            p->flops, problem_bytes(p), t->rank, t->error ? 0 : t->seconds * 1e6);
}

static void widen(int *width, const char *text)
{
    if (*width < (int)strlen(text))
        *width = (int)strlen(text);
}

report report_begin(FILE *out, format f, const measurement_list *measurements, dnnl_engine_t engine)
{
    report r = {out, f, measurements};
    for (int i = 0; i < measurements->count; i++) {
        widen(&r.problem_width, measurements->at[i].problem->descriptor);
        widen(&r.implementation_width, measurements->at[i].implementation);
    }
    const char *device = engine_text(engine, anydnn_query_name_str);
    const char *driver = engine_text(engine, anydnn_query_driver_str);
    if (f == FORMAT_TABLE) {
        fprintf(out, "%s (%s)\n", device, driver);
    } else if (f == FORMAT_CSV) {
        fputs("setup,descriptor,implementation,rank,time_us,gb_per_s,gflop_per_s,error,"
              "logged_calls,logged_us,verdict,deviation,share\n",
              out);
    } else {
        fprintf(out, "{\"version\":%d,", JSON_VERSION);
        json_text(out, "device", device);
        json_text(out, "driver", driver);
        fputs("\"trials\":[", out);
    }
    return r;
}

void report_measurement(const report *r, int index)
{
    const measurement *t = &r->measurements->at[index], *previous = index ? t - 1 : NULL;
    if (r->format == FORMAT_TABLE)
        table_row(r, t, previous);
    else if (r->format == FORMAT_CSV)
        csv_row(r->out, t);
    else
        json_row(r->out, t, previous);
    fflush(r->out);
}

void report_end(const report *r)
{
    if (r->format == FORMAT_TABLE) {
        table_totals(r, false);
        table_totals(r, true);
    }
    if (r->format == FORMAT_JSON)
        fputs("\n]}\n", r->out);
}
