#pragma once

#include "api.h"

#include <stdbool.h>

/* Claims the nodes that anydnn can run, in as few partitions as form no cycle with the others, and
 * logs why each other is left. */
OrtStatus *claim_partitions(const OrtGraph *graph, const OrtLogger *logger, bool keeps_initializers,
                            OrtEpGraphSupportInfo *claims);
