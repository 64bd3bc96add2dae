/* Values that are known when a primitive is made, such as scales in its attributes. */
#pragma once

#include "lower/operand.h"

/* Gives a vector in scratch memory that holds `values`, which must outlast the plan. */
status lower_constants(planner *p, const float *values, int64_t count, operand *out);
