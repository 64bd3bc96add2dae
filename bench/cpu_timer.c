/* Times problems on the CPU engine for bench/cpu.py. It keeps to oneDNN's API, so that a preloaded
 * oneDNN can stand in for the library. Its arguments are a number of rounds, and then those of
 * `anydnn bench`. After each round of each problem it prints a line and stops until continued.
 * A problem that is refused has no implementation there. */
#include "measure/timing.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static bool time_problem(measurement *t, dnnl_engine_t engine, dnnl_stream_t stream, long rounds,
                         double budget)
{
    inputs in = {0};
    double processor_seconds = 0;
    bool ok = t->error || inputs_prepare(&in, t, engine);
    while (ok && rounds-- &&
           (t->error || (ok = time_calls(t, &in, stream, budget, &processor_seconds)))) {
        printf("--%s\t%s\t%s\t%.6g\t%.6g\n", t->problem->setup, t->problem->descriptor,
               t->error ? "" : t->implementation, t->seconds, processor_seconds);
        fflush(stdout);
        raise(SIGSTOP);
    }
    if (!ok)
        fprintf(stderr, "%s: %s\n", t->problem->descriptor, last_error());
    inputs_free(&in);
    return ok;
}

int main(int count, char **words)
{
    if (count < 2)
        return 1;
    const long rounds = strtol(words[1], NULL, 10);
    request r;
    dnnl_engine_t engine = NULL;
    dnnl_stream_t stream = NULL;
    bool ok = request_parse(count - 2, words + 2, &r) &&
              succeeded(dnnl_engine_create(&engine, dnnl_cpu, 0)) &&
              succeeded(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
    if (ok) {
        measurement_list measurements = measurements_create(&r, engine);
        for (int i = 0; i < measurements.count && ok; i++)
            ok = time_problem(&measurements.at[i], engine, stream, rounds,
                              1e-3 * (double)r.milliseconds);
        measurements_free(&measurements);
    } else {
        fprintf(stderr, "%s\n", last_error());
    }
    dnnl_stream_destroy(stream);
    dnnl_engine_destroy(engine);
    request_free(&r);
    return !ok;
}
