#pragma once

#include "plan/plan.h"

/* Best first, ended by null. Their tasks take each buffer's handle as a host address. */
extern const implementation *const cpu_implementations[];

/* Weights that lie in panels of so many columns are read where they are. */
int cpu_weight_panel(void);
