/* Fails each call to ROCm's fakes in turn. */
#pragma once

#include "hip/fakes/fake.h"
#include "support/unit.h"

#include <string.h>

/* Makes objects, uses them and destroys them all. It gives the first failure. */
typedef dnnl_status_t scenario(const void *context);

/* Each failure must be passed on under the name of its call, and leave nothing behind. */
static inline void fail_each_call(scenario *run, const void *context, long least_calls)
{
    assert_ok(run(context));
    const long held = fake_objects, refusals = fake_refusals;
    for (long turn = 1;; turn++) {
        fake_calls_until_fault = turn;
        const dnnl_status_t status = run(context);
        const bool has_failed = atomic_exchange(&fake_calls_until_fault, 0) == 0;
        const char *message = anydnn_last_error();
        const bool is_named = status == dnnl_out_of_memory
                                  ? strstr(message, " gave ") != NULL
                                  : status == dnnl_runtime_error && strstr(message, "hiprtc");
        if (status != dnnl_success && !(has_failed && is_named))
            fail_msg("Fault %ld gave status %d: %s", turn, status, message);
        if (fake_objects != held || fake_refusals != refusals)
            fail_msg("Fault %ld leaked or broke a rule, after: %s", turn, message);
        hipSetDevice(0); /* the fault may have been in going back to it */
        if (!has_failed) {
            assert_in_range(turn, least_calls, 10000);
            return;
        }
    }
}
