/* The OpenMP threads that share a task. */
#pragma once

#include <stdbool.h>

/* Whether an OpenMP team can be started here. If not, run a plain loop. */
bool may_lead_team(void);
/* Calls `work` on each thread of a team, in the default floating-point environment. */
void run_on_team(void (*work)(const void *job), const void *job);
