/* Campaigns as cmocka tests. */
#pragma once

#include "support/campaign.h"
#include "support/unit.h"

static inline void run_campaign_test(void **state)
{
    campaign *c = *state;
    if (!c->tested || !c->reference)
        skip();
    campaign_run(c);
    if (c->cases == 0)
        skip();
    assert_int_equal(c->failures, 0);
    /* A reference that declines most problems would make the test pass for nothing. */
    assert_true(2 * c->checked_cases > c->cases);
}

/* cmocka survives a crash, but cannot say which problem caused it. */
static inline int report_crashed_case(void **state)
{
    const campaign *c = *state;
    if (c->running.family)
        campaign_print_case(&c->running, "Crashed");
    return 0;
}

typedef struct {
    campaign campaign;
    char name[192];
} campaign_test;

static inline struct CMUnitTest campaign_as_test(campaign_test *test, const char *subject,
                                                 campaign c)
{
    test->campaign = c;
    snprintf(test->name, sizeof test->name, "%s, %s", c.family->name, subject);
    return (struct CMUnitTest){test->name, run_campaign_test, NULL, report_crashed_case,
                               &test->campaign};
}
