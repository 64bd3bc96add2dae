#pragma once

#include "ops/operation.h"

/* Serves every direction, and chooses the same layouts for each. */
status resolve_inner_product(operation *op);
