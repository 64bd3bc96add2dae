#include "commands/sweep.h"

#include "measure/engines.h"
#include "measure/report.h"

#include <unistd.h>

/* Only a terminal shows progress, and each line replaces the last. */
static void show_progress(const char *verb, int done, int total)
{
    if (!isatty(STDERR_FILENO))
        return;
    fputs("\r\033[K", stderr);
    if (verb)
        fprintf(stderr, "%s: %d of %d done\r", verb, done, total);
}

static int measure_all(const request *r, dnnl_engine_t engine, dnnl_stream_t stream,
                       measure_function *measure)
{
    show_progress("compiling", 0, r->problem_count);
    measurement_list measurements = measurements_create(r, engine);
    wait_for_compiles();
    show_progress(NULL, 0, 0);
    const report results = report_begin(stdout, r->format, &measurements, engine);
    inputs in = {0};
    const sweep c = {r, engine, stream, &in};
    int failures = 0;
    for (int i = 0; i < measurements.count; i++) {
        measurement *t = &measurements.at[i];
        show_progress("running", i, measurements.count);
        if (!t->error && !measure(t, &c))
            measurement_fail(t);
        failures += t->error && !t->is_skipped;
        show_progress(NULL, 0, 0);
        report_measurement(&results, i);
    }
    report_end(&results);
    if (failures)
        error_set("%d of %d failed", failures, measurements.count);
    inputs_free(&in);
    measurements_free(&measurements);
    return failures ? EXIT_PROBLEM_FAILED : 0;
}

/* The result is a batch file. */
static void list(const request *r)
{
    for (const problem *p = r->problems; p < r->problems + r->problem_count; p++)
        if (p->refusal)
            printf("# --%s %s: %s\n", p->setup, p->descriptor, p->refusal);
        else
            printf("--reset --%s %s\n", p->setup, p->descriptor);
}

static int serve(const request *r, measure_function *measure)
{
    if (r->only_list) {
        list(r);
        return 0;
    }
    dnnl_engine_t engine;
    int code = engine_open(r->engine, &engine);
    if (code)
        return code;
    dnnl_stream_t stream;
    code = EXIT_NO_DEVICE;
    if (succeeded(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags))) {
        code = measure_all(r, engine, stream, measure);
        dnnl_stream_destroy(stream);
    }
    dnnl_engine_destroy(engine);
    return code;
}

int sweep_run(int count, char *const *words, measure_function *measure)
{
    request r;
    const int code = request_parse(count, words, &r) ? serve(&r, measure) : EXIT_BAD_INPUT;
    request_free(&r);
    return code ? give_up(code) : 0;
}
