/* `anydnn check` without problems of its own: random ones, and a report for a bug. */
#pragma once

#include "commands/sweep.h"

/* Whether the words name no problem, but at most the engine, the seed and the implementations. */
bool asks_for_self_test(int count, char *const *words);
/* Returns the exit code. */
int self_test_run(int count, char *const *words, measure_function *measure);
