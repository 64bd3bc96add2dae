/* The memory planner: gives each virtual buffer a place, and lets those share one that are never
 * alive together. */
#pragma once

#include "plan/planner.h"

/* Fills in the placements, the sizes and the uploads of a plan that has its tasks. */
status place_buffers(const stage_list *l, const lifetime *lifetimes, plan *out);
/* Appends a line for each loop, and for each buffer that is no argument. */
void list_memory(text *out, const stage_list *l, const lifetime *lifetimes, const plan *placed);
