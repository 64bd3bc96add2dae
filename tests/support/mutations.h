/* Mistakes that users make, to be applied to valid problems. */
#pragma once

#include "support/problem.h"

/* Makes one seeded mistake in `p` and returns its description. Some leave the problem valid. */
label mutate(problem *p);
