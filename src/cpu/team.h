/* The OpenMP threads that share a task. */
#pragma once

#include <stdbool.h>

/* Ask before each parallel region, and run a plain loop instead if the answer is no. The
 * region must begin with IN_DEFAULT_FLOAT_STATE, since its threads are the program's. */
bool may_lead_team(void);
