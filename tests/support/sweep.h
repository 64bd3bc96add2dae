/* Runs a family's random problems through a check, and prints those that fail.
 *
 * ANYDNN_TEST_SEED=7             other problems; the default is 1
 * ANYDNN_TEST_SCALE=2.5          that many times as many
 * ANYDNN_TEST_CASE=matmul:12     only that one; or, without a number, only that family
 * ANYDNN_TEST_SHARD=3/16         only this share of them, counting from 0
 * ANYDNN_TEST_IMPLEMENTATIONS=all   every implementation, not the first and one other
 * ANYDNN_TEST_VERBOSE=1          print each problem before it runs */
#pragma once

#include "support/compare.h"
#include "support/family.h"

typedef struct {
    uint64_t seed;
    double scale;
    const family *only_family;
    int only_number; /* -1 for all */
    int shard, shard_count;
    bool every_implementation, verbose;
} settings;

/* Prints what is wrong and returns false if a variable makes no sense. */
bool settings_from_environment(settings *s);

typedef struct sweep {
    const settings *settings;
    const family *family;
    const device *tested, *reference;
    double forms; /* at scale 1 */
    /* Returns how many checks it made. */
    int (*check)(const struct sweep *c, problem *p, findings *found);

    int cases, checked_cases, checks, failures;
    problem running; /* has a family only during a check, to be printed after a crash */
} sweep;

/* A sweep with no cases, in this shard and on this device, is left out of the tests. */
bool sweep_has_cases(const sweep *c);
void sweep_run(sweep *c);
void sweep_print_case(const problem *p, const char *verdict);

/* The check that compares the tested device's values with the reference's. */
int check_values(const sweep *c, problem *p, findings *found);
