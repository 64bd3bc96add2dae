/* A step whose operands are copied to scratch memory needs half as much if it is done in halves. */
#pragma once

#include "plan/planner.h"

/* The scratch memory that a step may take whole: as much as its own tensors, or 32 MiB. There is no
 * limit for one that has no halves. */
int64_t scratch_allowance(const step *s);

/* Plans both halves by `candidate`. The second is the main step, if `s` is. */
status plan_halves(planner *p, const step *s, const implementation *candidate);
