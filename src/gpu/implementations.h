#pragma once

#include "ir/plan.h"

/* Best first, ended by null. */
extern const implementation *const gpu_implementations[];
