/* The OpenMP threads that share a task. */
#pragma once

#include <stdbool.h>

/* Ask before each parallel region, and run a plain loop instead if the answer is no. */
bool may_lead_team(void);
