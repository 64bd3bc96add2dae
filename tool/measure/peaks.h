/* A device's limits, as the library reaches them in a large copy and in a large product. */
#pragma once

#include "commands/sweep.h"

/* The time that the problem would take at the tighter of those limits, or 0 if one cannot be had.
 * Each is measured when it is first needed, which replaces the sweep's inputs. */
double seconds_at_peak(const problem *p, const sweep *c);
