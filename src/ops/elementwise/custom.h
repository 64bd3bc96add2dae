/* The primitive that computes a user's expression. Its details are the program, whose view i is
 * argument i. */
#pragma once

#include "ops/operation.h"

enum { MAX_EXPRESSION_VALUES = 64, MAX_EXPRESSION_TENSORS = 16 };

extern const operation_type custom_operation;
