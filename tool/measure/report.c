#include "measure/report.h"

#include "measure/engines.h"
#include "measure/json.h"

#include <inttypes.h>
#include <string.h>

static double rate(double amount, const measurement *t)
{
    return amount / t->seconds * 1e-9;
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
    if (measurement_share(t) > 0)
        fprintf(r->out, "  %3.0f%% of the limit", measurement_share(t) * 100);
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
            logged_microseconds(t->problem), measurement_verdict(t), t->deviation,
            measurement_share(t));
}

static void widen(int *width, const char *text)
{
    if (*width < (int)strlen(text))
        *width = (int)strlen(text);
}

report report_begin(FILE *out, format f, const measurement_list *measurements, dnnl_engine_t engine)
{
    report r = {out, f, measurements, engine};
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
    fflush(r->out);
}

void report_end(const report *r)
{
    if (r->format == FORMAT_TABLE) {
        table_totals(r, false);
        table_totals(r, true);
    }
    if (r->format == FORMAT_JSON)
        json_write(r->out, r->measurements, r->engine);
}
