/* Sweeps as cmocka tests. */
#pragma once

#include "support/sweep.h"
#include "support/unit.h"

static inline void run_sweep_test(void **state)
{
    sweep *c = *state;
    if (!c->tested || !c->reference)
        skip();
    sweep_run(c);
    if (c->cases == 0)
        skip();
    assert_int_equal(c->failures, 0);
    /* A reference that declines most problems would make the test pass for nothing. */
    assert_true(2 * c->checked_cases > c->cases);
}

/* cmocka survives a crash, but cannot say which problem caused it. */
static inline int report_crashed_case(void **state)
{
    const sweep *c = *state;
    if (c->running.family)
        sweep_print_case(&c->running, "Crashed");
    return 0;
}

typedef struct {
    sweep sweep;
    char name[192];
} sweep_test;

static inline struct CMUnitTest sweep_as_test(sweep_test *test, const char *subject, sweep c)
{
    test->sweep = c;
    snprintf(test->name, sizeof test->name, "%s, %s", c.family->name, subject);
    return (struct CMUnitTest){test->name, run_sweep_test, NULL, report_crashed_case, &test->sweep};
}
