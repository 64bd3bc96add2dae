/* A kernel that a device's compiler or loader refuses costs only speed: its step goes to the next
 * implementation. */
#pragma once

#include "plan/planner.h"

/* Plans the same stages again, with these as plan_target.excluded. */
typedef status replanner(void *self, const exclusion_list *excluded, plan *out);

/* As plan_prepare(), but it may put another plan in the place of `p`. If none works, `p` stays, and
 * the failure is its own. */
status plan_prepare_or_replace(plan *p, context *c, replanner *replan, void *self);
