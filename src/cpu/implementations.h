#pragma once

#include "ir/plan.h"

/* Best first, ended by null. Their tasks take each buffer's handle as a host address. */
extern const implementation *const cpu_implementations[];
