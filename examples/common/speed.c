#include "common/speed.h"

#include "common/failure.h"

#include <time.h>

#define LEAST_TIMED_SECONDS 0.5

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

/* Devices differ ten-thousandfold, so the passes double until they take long enough to trust. */
bool measure_speed(network_pass *run, const void *network, dnnl_stream_t stream, speed *out)
{
    for (int passes = 1;; passes *= 2) {
        const double start = seconds_now();
        for (int pass = 0; pass < passes; pass++)
            TRY(run(network, stream));
        TRY(OK(dnnl_stream_wait(stream)));
        const double elapsed = seconds_now() - start;
        *out = (speed){elapsed / passes, passes};
        if (elapsed >= LEAST_TIMED_SECONDS)
            return true;
    }
}
